"""Settings that the evaluation commands share."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import choice, column_option, flag, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.inputs.settings import FORMATS, Reading
from tallygram.runs.settings.gates import Monitoring, Night, Resampling


@dataclass(frozen=True, kw_only=True)
class EvalSettings(Resources, Reading, Monitoring):
    # Each kind names its classes, as the registry does.
    reader = evaluator = ""
    has_references = has_majority = has_samples = False
    naming_systems = "--pred NAME=FILE"

    gold: tuple[Input, ...] = reads(
        "the gold data; for text, repeat it for more references",
        values.source,
        repeated=True,
        metavar="FILE",
    )
    pred: tuple[values.NamedInput, ...] = reads(
        "the predictions; repeat it as NAME=FILE for more systems (default: the gold file)",
        values.named_source,
        (),
        repeated=True,
        metavar="FILE",
    )
    output: Path | None = writes("report", "the report folder to add this run to", None, short="-o")
    id: tuple[str, ...] = option(
        "the column that pairs rows; repeat it for an id of several columns",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    pair_by_row: bool = flag("pair the rows of tables by position, not by id")
    gold_column: str | None = column_option("the column of gold values")
    pred_column: tuple[str, ...] | None = option(
        "the column of predictions; repeat it for a system in each, or one for each --pred",
        values.text,
        None,
        repeated=True,
        metavar="COLUMN",
    )
    system_column: str | None = column_option(
        "the column that names each row's system, where one table holds several"
    )
    gold_format: str | None = choice("the format of the gold files alone", FORMATS, None)
    pred_format: str | None = choice("the format of the predictions alone", FORMATS, None)
    list_cells: str | None = choice(
        "whether a cell such as ['a', 'b'] is a list or a text; set is a list of labels that "
        "ranks nothing, and samples a list of a question's samples (default: ask)",
        ("list", "set", "samples", "text"),
        None,
    )
    total_rows: str | None = choice(
        "what to do with a row that seems to be a total or an average (default: ask)",
        ("skip", "keep"),
        None,
    )
    missing: str = choice(
        "what an absent or null prediction means", ("error", "wrong", "drop", "majority"), "error"
    )
    allow_unfinished: bool = flag("score the samples of a log whose run did not finish")
    by: tuple[str, ...] = option(
        "also report each value of this column apart, or for text each band of reference `length`; "
        "may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    cluster: str | None = column_option(
        "resample whole groups of rows that share this column, such as a document"
    )
    human: str | None = column_option(
        "also report how each metric correlates with this column of people's scores"
    )
    show: tuple[str, ...] = option(
        "keep this column, such as the input, and show it with mistakes; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    slices: Input | None = reads(
        "a table with further columns for --by or --show, such as `overlap` writes; a report of "
        "`trace`; or Kaldi's utt2spk",
        values.source,
        None,
        in_memory="corpus",
        metavar="FILE",
    )

    @property
    def keeps_spellings_apart(self) -> bool:
        """Whether --fold none is given. Each kind declares its own --fold."""
        return getattr(self, "fold", None) == "none"

    @property
    def lists_speakers(self) -> bool:
        """Whether the table of slices is named as Kaldi's list of each utterance's speaker."""
        name = self.slices.pattern if self.slices else ""
        return bool(re.search(r"utt2spk(?![^/]*\.(csv|tsv|json|parquet|xlsx))[^/]*$", name))

    @property
    def long_table_flag(self) -> str | None:
        """The flag under which a table has several rows for an id, if one is given."""
        return "--system-column" if self.system_column else None

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.list_cells == "samples" and not self.has_samples:
            yield f"{spell('list_cells')} samples is for labels and scores; choose list or text"
        if self.slices and not (self.by or self.show or self.cluster or self.lists_speakers):
            yield (
                f"{spell('slices')} needs {spell('by')}, the column to slice by, such as status, "
                f"or {spell('show')}"
            )
        for name in ("id", "system_column"):
            if self.is_set(name) and self.pair_by_row:
                yield f"{spell(name)} and {spell('pair_by_row')} exclude each other"
        if len(self.gold) > 1 and not self.has_references:
            yield f"{spell('gold')} is given twice, and only text can have several references"
        if self.missing == "majority" and not self.has_majority:
            yield f"{spell('missing')} majority is for labels; choose error, wrong or drop"
        if len(self.pred) > 1 and len(self.pred_column or ()) not in (0, 1, len(self.pred)):
            yield f"give one {spell('pred_column')} for all, or one for each {spell('pred')}"
        names = [name for name, _ in self.pred if name]
        if len(set(names)) < len(names):
            yield f"{spell('pred')} gives two systems the same name"

    def recorded(self) -> dict[str, Any]:
        columns = self.pred_column or (None,)
        return super().recorded() | {"pred_column": columns if columns[1:] else columns[0]}


@dataclass(frozen=True, kw_only=True)
class SampleSettings(EvalSettings):
    has_samples = True

    sample_column: str | None = column_option(
        "the column that tells a question's samples apart, where each has a row"
    )
    pass_at: tuple[int, ...] | None = option(
        "also report the chance that this many of a question's samples hold a right one",
        values.comma_list(values.whole_number(1, 10**6)),
        None,
        metavar="K,...",
    )

    @property
    def long_table_flag(self) -> str | None:
        return super().long_table_flag or ("--sample-column" if self.sample_column else None)

    def flags_for_one_sample(self) -> list[str]:
        """The given flags that have no meaning where a question has several samples."""
        return []

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.sample_column and self.pair_by_row:
            yield f"{spell('sample_column')} and {spell('pair_by_row')} exclude each other"


@dataclass(frozen=True, kw_only=True)
class AnswerSettings(EvalSettings):
    extract: str | None = option(
        "take the answer that each prediction states: a `choice`, a `number` or `math`; or the "
        "last match of a regular expression (its first group, if it has one)",
        values.text,
        None,
        metavar="REGEX",
    )
    gold_extract: str | None = option(
        "the same for the gold values", values.text, None, metavar="REGEX"
    )
    # Only Python can give these: the names of functions that are metrics, and the functions.
    functions: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    callables: Sequence[Callable[[Any, Any], Any]] = ()

    def recorded(self) -> dict[str, Any]:
        own = {"functions": self.functions, "lower_is_better": self.lower_is_better}
        return super().recorded() | (own if self.functions else {})


def label(value: Any) -> str:
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return values.text(value)


def _renaming(value: Any) -> tuple[str, str]:
    old, new = value if isinstance(value, tuple) else values.text(value).partition("=")[::2]
    if "" in (old, new):
        raise ValueError(f"must be FROM=TO, not {value!r}")
    return label(old), label(new)


@dataclass(frozen=True, kw_only=True)
class ClassSettings(EvalSettings):
    label_names: Input | None = reads(
        "the names of numbered classes: a file with a name, or a number and a name, on each line",
        values.source,
        None,
        metavar="FILE",
    )
    map_label: tuple[tuple[str, str], ...] = option(
        "read one label, tag or type of span as another, on both sides; may be repeated",
        _renaming,
        (),
        repeated=True,
        metavar="FROM=TO",
    )


@dataclass(frozen=True, kw_only=True)
class TagSettings(ClassSettings):
    reader = "evaluation.sides.tag_reader:TagReader"
    evaluator = "evaluation.metrics.tags:TagEvaluator"

    scheme: str | None = choice(
        "how tags mark spans (default: known from the gold tags)", ("bio", "bioes", "none"), None
    )
    fold: str | None = choice(
        "whether tags that differ in case or layout are one, even in the gold (spelling), or never "
        "(none) (default: they are one, unless the gold has both)",
        ("spelling", "none"),
        None,
    )


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Resampling, Night):
    baseline: Path = reads("a report folder", values.path, positional=True, metavar="REPORT_A")
    report: Path = reads(
        "the report to compare with it; the same folder compares its last two runs",
        values.path,
        positional=True,
        metavar="REPORT_B",
    )
    output: Path | None = writes(
        "report", "a report folder to add the comparison to", None, short="-o"
    )
    baseline_run: str | None = option("A's run (default: its latest)", values.text, None)
    report_run: str | None = option("B's run (default: its latest)", values.text, None)
    baseline_system: str | None = option("A's system, if it has several", values.text, None)
    report_system: str | None = option("B's system, if it has several", values.text, None)
    force: bool = flag("go on although the signatures or the gold data differ")
