"""The outputs of every command that keeps or drops documents, and the settings of `dedup`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any, ClassVar

from tallygram.command import values
from tallygram.command.options import choice, column_option, flag, option, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.shared import WholeRecords, Wording, table_option
from tallygram.lm.settings.making import inputs_option
from tallygram.runs.settings.gates import Limits, Night
from tallygram.text.settings import TOKENIZERS


def _documents_output(help: str, **details: Any) -> Any:
    return writes("file", help, None, parse=values.documents_output, metavar="OUT", **details)


@dataclass(frozen=True, kw_only=True)
class DocumentOutputs(Limits, Resources, WholeRecords, Night):
    figures: ClassVar[tuple[str, ...]] = ("read", "kept", "dropped", "dropped_rate")
    streamed = ("inputs",)

    output: Path | None = _documents_output(
        "write the kept rows to this file or, if it ends in /, to a folder with a shard for each "
        "input file",
        short="-o",
    )
    dropped: Path | None = _documents_output("write the other rows there, each with its reason")
    output_format: str | None = option(
        "the shards' format, such as parquet or jsonl.zst (default: each input's own)",
        values.document_format,
        None,
        metavar="FORMAT",
        recorded=False,
    )

    report: Path | None = writes(
        "report",
        "a report folder, whose page shows what this and earlier steps removed",
        None,
    )

    @property
    def converts_to_table(self) -> bool:
        """Whether an output is a table, whatever the inputs are."""
        formats = [self.output_format]
        for side in (self.output, self.dropped):
            if side and not isinstance(side, values.ShardFolder):
                formats.append(values.format_in_name(side.name))
        return any(each and not each.startswith(("jsonl", "txt")) for each in formats)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.dropped and not self.output:
            yield f"{spell('dropped')} needs {spell('output')}"
        sides = (self.output, self.dropped)
        if self.output_format and not any(isinstance(s, values.ShardFolder) for s in sides):
            yield f"{spell('output_format')} is for a folder of shards; a file's name gives its own"
        is_file = self.dropped and not isinstance(self.dropped, values.ShardFolder)
        if self.dropped and is_file and str(values.format_in_name(self.dropped.name))[:3] == "txt":
            yield f"{spell('dropped')} must hold each row's reason; write .jsonl or .csv"
        written = (name for name, declared in self.declarations().items() if declared.writes)
        places = {name: getattr(self, name).resolve() for name in written if getattr(self, name)}
        for first, second in permutations(places, 2):
            if places[first] == places[second]:
                yield f"{spell(first)} and {spell(second)} are the same file"
                return
            whole = isinstance(getattr(self, second), values.ShardFolder)
            if whole and places[first].is_relative_to(places[second]):
                yield f"{spell(first)} lies in {spell(second)}, which holds only its own shards"


# The libraries and the compiled loops take this much, on however small a corpus.
_NEAR_BYTES = 400_000_000


@dataclass(frozen=True, kw_only=True)
class DedupSettings(DocumentOutputs):
    inputs: tuple[Input, ...] = inputs_option("the documents")
    near: float | None = option(
        "also drop a document whose n-grams have this Jaccard similarity to an earlier one's, "
        "such as 0.8",
        values.number("from 0.1 to 1", lambda similarity: 0.1 <= similarity <= 1),
        None,
        metavar="SIMILARITY",
    )
    order: int = option("words in those n-grams", values.whole_number(1, 100), 5, short="-n")
    tokenizer: str | None = choice(
        "how a text is cut for those (default: into words and symbols, without the punctuation "
        "of prose)",
        TOKENIZERS,
        None,
    )
    keep_case: bool = Wording.declared("keep_case")
    lines: bool = flag("also remove each line of 15 letters or more that an earlier document has")
    clusters: Path | None = table_option("write a row for each copy, kept or not, to this file")
    id: str | None = column_option("the column that names a document in --clusters (default: id)")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name in ("order", "tokenizer", "keep_case"):
            if self.is_set(name) and not self.near:
                yield f"{spell(name)} needs {spell('near')}; without it, texts must be identical"
        if self.near and self.memory and self.memory < _NEAR_BYTES:
            yield (
                f"{spell('memory')} cannot hold: {spell('near')} takes "
                f"{_NEAR_BYTES / 1e6:,.0f} MB at least; raise it"
            )
