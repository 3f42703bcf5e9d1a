"""Settings of every command that divides documents into kept and dropped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any, ClassVar

from tallygram.command import values
from tallygram.command.options import choice, option, writes
from tallygram.command.resources import Resources
from tallygram.inputs.settings import TextReading
from tallygram.runs.settings.gates import Limits


def _documents_output(help: str, **details: Any) -> Any:
    return writes("file", help, None, parse=values.documents_output, metavar="OUT", **details)


@dataclass(frozen=True, kw_only=True)
class WholeRecords(TextReading):
    """Of a command that accounts for every record, and not only for the words."""

    textless: str | None = choice(
        "what becomes of a record without text (default: stop, if it may lie in another column)",
        ("keep", "drop"),
        None,
    )


@dataclass(frozen=True, kw_only=True)
class DocumentOutputs(Limits, Resources, WholeRecords):
    figures: ClassVar[tuple[str, ...]] = ("read", "kept", "dropped", "dropped_rate")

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
