"""Which files the kept and the dropped documents go to, and in which format and columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from tallygram.command.errors import InputError, some_of
from tallygram.command.values import COMPRESSIONS, ShardFolder, format_in_name
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.inputs.settings import FORMATS
from tallygram.store.document_files import holds_lines
from tallygram.store.record_types import Types, common_types
from tallygram.tasks.corpus.clean.pieces import WRITTEN_AS, InputShard

SOURCE_COLUMNS = ("source_file", "source_line")
_FORMAT_SUFFIXES = {*FORMATS, *WRITTEN_AS.values(), "ndjson", "arrow"}


@dataclass(frozen=True)
class OutputFile:
    side: str  # kept or dropped
    output: Path  # as the user named it: this file, or its folder
    name: str  # in that folder, or else empty
    format: str
    inputs: Sequence[InputShard]
    converted: bool  # whether its inputs have another format, or are several
    types: Types = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return Path(self.output, self.name)

    @property
    def codec(self) -> str:
        return self.inputs[0].facts.codec if self.is_like_its_table else "zstd"

    @property
    def is_like_its_table(self) -> bool:
        """Whether its one input is a table of the same format."""
        return self.is_table and not self.converted

    @property
    def is_table(self) -> bool:
        return not holds_lines(self.format)

    def folder_columns(self, shard: InputShard) -> dict[str, str | None]:
        """Give the shard's folder columns that this file's own folders do not give."""
        folders = {folder.partition("=")[0] for folder in self.path.parent.parts if "=" in folder}
        return {key: value for key, value in shard.folder_columns.items() if key not in folders}


def plan_files(settings: DocumentOutputs, shards: Sequence[InputShard]) -> list[OutputFile]:
    files: list[OutputFile] = []
    for side, output in (("kept", settings.output), ("dropped", settings.dropped)):
        if isinstance(output, ShardFolder):
            files += _distinct([_shard_of(settings, side, output, shard) for shard in shards])
        elif output:
            format = str(format_in_name(output.name))
            files.append(OutputFile(side, output, "", format, shards, converted=True))
    as_text = (shard for file in files if file.format.startswith("txt") for shard in file.inputs)
    tables = [shard.source.name for shard in as_text if shard.format != "txt"]
    if tables:
        raise InputError(
            f"{tables[0]} has records, which plain text cannot hold; write them as jsonl or parquet"
        )
    return _with_types(files)


def _with_types(files: Sequence[OutputFile]) -> list[OutputFile]:
    """Converted shards share their types, so that they are read as one table."""
    converted = (file for file in files if file.converted and file.is_table)
    shared = common_types(shard.types for file in converted for shard in file.inputs)

    def types_of(file: OutputFile) -> Types:
        if not file.is_like_its_table:
            return shared if file.is_table else {}
        [shard] = file.inputs
        # A table without rows has only its header.
        return shard.types or dict.fromkeys(shard.facts.header, pa.large_string())

    return [replace(file, types=types_of(file)) for file in files]


def added_names(ours: Iterable[str], shards: Sequence[InputShard]) -> dict[str, str]:
    """Name our columns in the output, where they must never replace a user's."""
    taken: set[str] = set()
    for shard in shards:
        theirs = {*shard.columns, *shard.folder_columns}
        # Rows that name their source already go on naming that, and so keep it along a job.
        if theirs.issuperset(SOURCE_COLUMNS):
            theirs.difference_update(SOURCE_COLUMNS)
        taken.update(name.casefold() for name in theirs)
    names = {}
    for name in ours:
        names[name] = name
        while names[name] in taken:
            names[name] = f"tallygram_{names[name]}"
    return names


def output_warnings(files: Sequence[OutputFile], names: Mapping[str, str]) -> Iterator[str]:
    mixed = dict.fromkeys(name for f in files for name, kind in f.types.items() if kind is None)
    if mixed:
        yield f"{some_of(list(mixed))}: the values share no type, and are kept as JSON text"
    for name, written in names.items():
        if written != name:
            yield f"the input has a column {name!r}, so ours is called {written!r}"


def _shard_of(settings: DocumentOutputs, side: str, folder: Path, shard: InputShard) -> OutputFile:
    name = Path(shard.name.lstrip("/"))
    suffix = name.suffix.lower().replace(".zstd", ".zst")
    compression = suffix if suffix[1:] in COMPRESSIONS else ""
    own = shard.format and shard.format + compression
    if own in (None, f"parquet{compression}", f"xlsx{compression}"):
        arrow = shard.facts.reader == "ArrowTable"
        own = shard.format or ("parquet" if arrow else f"jsonl{compression}")
    format = settings.output_format or str(own)
    if side == "dropped" and format.startswith("txt"):  # a line has no room for its reason
        format = format.replace("txt", "jsonl")
    if format != f"{shard.format}{compression}":
        name = name.with_suffix("") if compression else name
        name = name.with_suffix("") if name.suffix.lower()[1:] in _FORMAT_SUFFIXES else name
        name = name.with_name(f"{name.name}.{format}")
    converted = format.partition(".")[0] != shard.format
    return OutputFile(side, folder, name.as_posix(), format, [shard], converted)


def _distinct(files: list[OutputFile]) -> list[OutputFile]:
    first: dict[str, OutputFile] = {}
    for file in files:
        other = first.setdefault(file.name, file)
        if other is not file:
            both = " and ".join(each.inputs[0].source.name for each in (other, file))
            raise InputError(f"{both} would both be written to {file.path}; rename or omit one")
    return files
