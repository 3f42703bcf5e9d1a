"""Settings of `eval scores`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tallygram.command import values
from tallygram.command.options import choice, column_option, flag, option, reads
from tallygram.command.values import Input
from tallygram.evaluation.settings.shared import SampleSettings


@dataclass(frozen=True, kw_only=True)
class ReadyScoreSettings(SampleSettings):
    reader = "evaluation.sides.score_reader:ScoreReader"
    evaluator = "evaluation.metrics.scores:ScoreEvaluator"

    gold: tuple[Input, ...] = reads(
        "a table of the examples that must have a score (default: those of the first system)",
        values.source,
        (),
        repeated=True,
        metavar="FILE",
    )
    pred: tuple[values.NamedInput, ...] = reads(
        "a table of scores, or a harness's log; repeat it as NAME=FILE for more systems",
        values.named_source,
        repeated=True,
        metavar="FILE",
    )
    gold_column: str | None = column_option(
        "a column, such as the question, that must be equal wherever the ids are"
    )
    pred_column: tuple[str, ...] | None = option(
        "where each system's score has a column of its own: that column; may be repeated",
        values.text,
        None,
        repeated=True,
        metavar="COLUMN",
    )
    score_column: tuple[str, ...] = option(
        "a column of numbers, or of true and false; may be repeated (default: a log's scores, "
        "the column `score`, or the only one)",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    lower_is_better: tuple[str, ...] = option(
        "a score, such as a cost, whose lower values are better; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    higher_is_better: tuple[str, ...] = option(
        "a score whose higher values are better, although named like a cost; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    fold: str | None = choice(
        "keep slices apart that differ only in case or in a number's form", ("none",), None
    )
    task_weights: str | None = choice(
        "whether the tasks of a folder of logs weigh by their numbers of rows, or equally "
        "(default: as the harness weighed them, or else by size)",
        ("size", "equal"),
        None,
    )
    ignore_recorded: bool = flag("go on where a log's rows do not give the harness's own figure")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if {*self.lower_is_better} & {*self.higher_is_better}:
            yield f"{spell('lower_is_better')} and {spell('higher_is_better')} name the same column"
        if self.pred_column and self.score_column[1:]:
            yield f"with {spell('pred_column')}, each system has one score, which one name suits"
