"""Settings of `eval labels`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tallygram.command import values
from tallygram.command.options import choice, column_option, flag, option
from tallygram.evaluation.settings.shared import (
    AnswerSettings,
    ClassSettings,
    SampleSettings,
    label,
)
from tallygram.inputs.settings import FORMATS

# Counts stand in one table, whose examples have no names.
_NOT_WITH_COUNTS = ("pred", "id", "slices", "system_column", "sample_column", "pass_at")
_NOT_WITH_A_MATRIX = (
    *("count_column", "weight_column", "prob_column", "gold_column", "pred_column", "gold_format"),
    *("by", "show", "cluster", "human"),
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
    count_column: str | None = column_option(
        "the column that says how many examples each row stands for"
    )
    input_format: str | None = choice(
        "the files' format; matrix is a confusion matrix (default: known by name and content)",
        (*FORMATS, "matrix"),
        None,
    )
    matrix_rows: str | None = choice(
        "what a confusion matrix's rows are (default: as its corner or titles say, or else gold)",
        ("gold", "pred"),
        None,
    )
    matrix_counts: bool = flag("a matrix holds counts, though each row or column sums to 100")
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

    @property
    def has_counts(self) -> bool:
        return bool(self.count_column) or self.input_format == "matrix"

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
        if self.input_format == "matrix":
            for name in filter(self.is_set, (*_NOT_WITH_COUNTS, *_NOT_WITH_A_MATRIX)):
                yield (
                    f"a matrix, given as {spell('gold')}, holds both sides' labels and nothing "
                    f"else; drop {spell(name)}"
                )
        elif self.matrix_rows or self.matrix_counts:
            name = "matrix_rows" if self.matrix_rows else "matrix_counts"
            yield f"{spell(name)} is for {spell('input_format')} matrix"
        elif self.count_column:
            for name in filter(self.is_set, _NOT_WITH_COUNTS):
                yield (
                    f"{spell('count_column')} is for one table, given as {spell('gold')}, with a "
                    f"column for the gold labels and one for each system; drop {spell(name)}"
                )
            if self.count_column == self.weight_column:
                yield f"{spell('count_column')} and {spell('weight_column')} name the same column"
        if self.prob_column and self.missing in ("wrong", "majority"):
            yield (
                f"{spell('missing')} {self.missing} gives a row no probability, which "
                f"{spell('prob_column')} needs; choose error or drop"
            )
