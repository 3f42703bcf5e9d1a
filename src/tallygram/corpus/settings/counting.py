"""Settings of `count` and `find`, which count by source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import choice, column_option, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.shared import DocumentReading, Wording, fold_option
from tallygram.inputs.settings import CorpusReading
from tallygram.lm.settings.making import MAX_ORDER, inputs_option
from tallygram.text.settings import TOKENIZERS


@dataclass(frozen=True, kw_only=True)
class BySource(CorpusReading):
    """A source is a file, or a value of a column."""

    by: str | None
    fold: str | None = fold_option("values of --by that differ in case or in a number's form")

    @property
    def column(self) -> str | None:
        return None if self.by == "file" else self.by

    def named_columns(self) -> list[str]:
        return super().named_columns() + ([self.column] if self.column else [])


@dataclass(frozen=True, kw_only=True)
class CountSettings(Resources, BySource):
    inputs: tuple[Input, ...] = inputs_option("the corpus")
    output: Path = writes("count-table", "the folder to write", short="-o", metavar="COUNTS")
    order: int = option(
        "count n-grams of up to this many words", values.whole_number(1, MAX_ORDER), 3
    )
    by: str | None = option(
        "count each file, or each value of a column, apart (default: all as one source)",
        values.text,
        None,
        metavar="file|COLUMN",
    )
    min_count: int = option(
        "leave out n-grams that occur fewer times in all sources together",
        values.whole_number(1),
        1,
    )
    documents: str = DocumentReading.declared("documents")
    tokenizer: str = choice(Wording.declarations()["tokenizer"].help, TOKENIZERS, "unicode")
    keep_case: bool = Wording.declared("keep_case")


def _svg_file(value: Any) -> Path:
    if values.path(value).suffix.lower() != ".svg":
        raise ValueError(f"must end in .svg, not {str(value)!r}")
    return values.path(value)


@dataclass(frozen=True, kw_only=True)
class FindSettings(Resources, BySource, Wording):
    inputs: tuple[Input, ...] = inputs_option("the corpus's index, or the corpus")
    phrase: tuple[str, ...] = option(
        "what to find, with * for any one token, libert* for any rest of a word, and "
        r"\* for an asterisk; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="TEXT",
    )
    phrases: Input | None = reads(
        "a text file with a phrase on each line", values.source, None, metavar="FILE"
    )
    output: Path | None = writes("file", "write every match to this file", None, short="-o")
    plot: Path | None = writes(
        "file", "draw each phrase's rate by source", None, parse=_svg_file, metavar="FILE.svg"
    )
    by: str = option(
        "count for each file, or for each value of a column",
        values.text,
        "file",
        metavar="file|COLUMN",
    )
    fold: str | None = fold_option(
        "straight and curly quotes, and values of --by that differ in case or in a number's form"
    )
    id: str | None = column_option("the column that names each record (default: a usual name)")
    context: int = option(
        "characters to give on each side of a match", values.whole_number(0), 40, metavar="N"
    )
    tokenizer: str = choice("how the text and the phrases are cut", TOKENIZERS, "unicode")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if not self.phrase and not self.phrases:
            yield f"say what to find, with {spell('phrase')} or {spell('phrases')}"
