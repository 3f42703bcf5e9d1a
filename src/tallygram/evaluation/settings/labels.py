"""Settings of `eval labels`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tallygram.command import values
from tallygram.command.options import choice, column_option, option
from tallygram.evaluation.settings.shared import (
    AnswerSettings,
    ClassSettings,
    SampleSettings,
    label,
)


@dataclass(frozen=True, kw_only=True)
class LabelSettings(ClassSettings, SampleSettings, AnswerSettings):
    reader = "evaluation.sides.label_reader:LabelReader"
    evaluator = "evaluation.metrics.labels:LabelEvaluator"
    has_majority = True

    labels: tuple[str, ...] | None = option(
        "the classes, in order, that the means cover (default: all that occur)",
        values.comma_list(label),
        None,
        metavar="A,B,...",
    )
    positive: str | None = option(
        "also report this class against the rest", label, None, metavar="LABEL"
    )
    beta: float | None = option(
        "also report F-beta, in which recall weighs this many times precision",
        values.number("from 1e-6 to 1e6", lambda beta: 1e-6 <= beta <= 1e6),
        None,
    )
    fold: str | None = choice(
        "which labels are one: also those that differ in separators or leading zeros (spelling), "
        "numbers of one value, such as $1,000 and 1000 (number), or only equal ones (none) "
        "(default: those that differ in case or in a number's form)",
        ("spelling", "number", "none"),
        None,
    )
    label_separator: str | None = option(
        "what separates several labels in one cell, such as ;", values.text, None, metavar="TEXT"
    )
    ignore_label: str | None = option(
        "leave out the rows with this gold label, such as PyTorch's padding of -100, or none "
        "(default: ask if -100 occurs)",
        label,
        None,
        metavar="LABEL",
    )
    weight_column: str | None = column_option("the column of row weights")
    prob_column: str | None = column_option(
        "the column with the probability of the positive class, or with a list or mapping that "
        "has one for every class"
    )
    prob_classes: tuple[str, ...] | None = option(
        "the classes of --prob-column's lists, in order (default: those of --labels or "
        "--label-names, or else 0, 1, ...)",
        values.comma_list(label),
        None,
        metavar="A,B,...",
    )
    top_k: tuple[int, ...] | None = option(
        "also report how often the gold label is among this many of the most probable classes, "
        "or of a ranked list of guesses",
        values.comma_list(values.whole_number(1, 10**6)),
        None,
        metavar="K,...",
    )

    def flags_for_one_sample(self) -> list[str]:
        given = {
            "--positive": self.positive,
            "--beta": self.beta,
            "--prob-column": self.prob_column,
            "--top-k": self.top_k,
            "--missing majority": self.missing == "majority",
        }
        return [flag for flag, value in given.items() if value]

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.prob_column and self.missing in ("wrong", "majority"):
            yield (
                f"{spell('missing')} {self.missing} gives a row no probability, which "
                f"{spell('prob_column')} needs; choose error or drop"
            )
