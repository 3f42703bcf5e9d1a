"""Reading a file's records: as documents, which may be empty, and for their other columns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from tallygram.command.errors import InputError, TallygramError
from tallygram.corpus.settings.cleaning import DedupSettings, DocumentOutputs
from tallygram.corpus.settings.counting import BySource
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.corpus.settings.shared import WholeRecords
from tallygram.inputs import names
from tallygram.inputs.columns import as_text, group_names, named_column, scalars, tidied, with_ids
from tallygram.inputs.formats.json_lines import JsonLines, lines_among, parse_json
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import Joined
from tallygram.inputs.list_paths import EVERY_ITEM, list_path
from tallygram.inputs.records import Wanted
from tallygram.inputs.settings import CorpusReading, TextReading
from tallygram.inputs.shards import Shard, checked_texts
from tallygram.inputs.skips import Skip
from tallygram.text.parts import PART_BREAK, split_parts
from tallygram.text.prose import paragraphs_of, sentences_of_prose
from tallygram.text.spellings import respellings

_PROMPTS = ("prompt", "question", "instruction", "input", "query")
_TEXTS = {"place": pl.Int64, "column": pl.String, "text": pl.String}


@dataclass(frozen=True)
class DocumentReader:
    reading: TextReading
    extras: Mapping[str, Wanted] = field(default_factory=dict)
    whole_files: bool = False
    with_records: bool = False
    all_columns: bool = False  # whether a table's `record` is read even if it is not kept
    in_parts: bool = False  # whether a joined text shows where its parts end, by PART_BREAK
    any_ids: bool = False  # whether ids are only shown, so that a missing one is no fault

    @property
    def key(self) -> Any:
        """What decides its documents and records, beside the file."""
        how = WholeRecords.declarations()
        return [
            {name: value for name, value in vars(self.reading).items() if name in how},
            {name: asdict(wanted) for name, wanted in self.extras.items()},
            self.with_records,
        ]

    def batches(self, shard: Shard, skips: list[Skip]) -> Iterator[pl.DataFrame]:
        """Read frames of `line`, `text`, those `extras` that the file has, and perhaps `record`.

        For a cleaning command, they also say whether each document is `blank`, and whether it is a
        `separator`: a blank line of plain text. For `dedup`, a joined text has its `framing`.
        """
        rows = self._rows(shard, skips)
        if not self.whole_files:
            return rows
        text = "\n".join(batch["text"].str.join("\n").item() for batch in rows)
        return iter([pl.DataFrame({"line": [1], "text": text, "id": shard.source.name})])

    def read_again(
        self, shard: Shard, lines: pl.Series, only_records: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Read what `batches` gave for these rising lines. No frame is empty."""
        if lines.is_empty():
            return
        table = shard.open(self.reading)
        if type(table) is JsonLines:
            table.only_lines = lines
            batches = table.records_at(lines) if only_records else self._rows(shard, [], table)
        else:
            batches = (_at_lines(batch, lines) for batch in self._rows(shard, [], table))
        left = len(lines)
        for batch in batches:
            if batch.height:
                yield batch
            left -= batch.height
            if not left:
                break
        with shard.source.open():  # which refuses a file that has changed
            if left:
                raise TallygramError(f"{shard.source.name} changed while it was read; run again")

    def _rows(
        self, shard: Shard, skips: list[Skip], table: Table | None = None
    ) -> Iterator[pl.DataFrame]:
        if shard.column is None:
            return
        table = table or shard.open(self.reading)
        compares = isinstance(self.reading, DedupSettings)
        if isinstance(self.reading, DedupSettings):
            _refuse_unfit_for_dedup(self.reading, table, shard.column)
            if self.reading.lines:
                _refuse_several_fields(table, shard.column)
        extras = {} if self.whole_files else self.extras
        columns = {name: wanted.find(table) for name, wanted in extras.items()}
        found = {name: column for name, column in columns.items() if column}
        whole = self.with_records or (self.all_columns and not isinstance(table, PlainText))
        read = table.whole_batches if whole else table.batches
        batches = read({"text": shard.column, **found})
        if shard.prose and isinstance(table, PlainText) and not self.whole_files:
            batches = self._unwrapped(batches)
        part_break = PART_BREAK if self.in_parts or compares else "\n\n"
        for batch in batches:
            if isinstance(self.reading, WholeRecords):
                batch = _with_textless(self.reading, table, shard.column, batch)
            batch = checked_texts(table, shard.column, batch, part_break, with_framing=compares)
            if "id" in found and self.any_ids:
                ids = as_text(table, found["id"], batch["id"])
                batch = batch.with_columns(ids if ids.dtype == pl.String else ids.list.join(" "))
            elif "id" in found:
                batch = with_ids(table, batch, {"id": found["id"]})
            if "group" in found:
                batch = batch.with_columns(tidied(scalars(table, found["group"], batch["group"])))
            if batch.height:
                yield batch
        skips.extend(table.skips)

    def _unwrapped(self, lines: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Join the lines of wrapped prose, which are no documents.

        A command that reads sentences takes those, and any other takes paragraphs.
        """
        if isinstance(self.reading, CorpusReading):
            return (batch for batch in sentences_of_prose(lines) if batch.height)
        if isinstance(self.reading, FilterSettings) and self.reading.split == "lines":
            return lines
        record = {"record": pl.struct(text="original")} if self.with_records else {}
        return (batch.select("line", "text", **record) for batch in paragraphs_of(lines))


def _at_lines(batch: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    first, last = batch["line"][0], batch["line"][-1]
    own = lines_among(lines, first, last - first + 1)
    return batch if len(own) == batch.height else batch[batch["line"].search_sorted(own)]


def _with_textless(
    reading: WholeRecords, table: Table, column: str, batch: pl.DataFrame
) -> pl.DataFrame:
    """Make each record without text an empty document, or ask what it is."""
    texts = as_text(table, column, batch["text"])
    if texts.dtype != pl.String:
        if (texts.list.len() > 1).any():
            return batch  # which `checked_texts` refuses
        texts = texts.list.first()
    blank = ~texts.str.contains(r"\S").fill_null(False)
    if reading.textless is None:
        doubtful = blank if _has_rival(reading, table, column) else texts.is_null()
        if doubtful.any():
            raise table.fault(
                batch["line"].filter(doubtful)[0],
                f"the record has no text in {column!r}; if that lies in another column, name it "
                "with --text-column or mend the record, and else pass --textless keep or "
                "--textless drop",
            )
    batch = batch.with_columns(text=texts.fill_null(""))
    if isinstance(reading, DocumentOutputs):
        return batch.with_columns(blank=blank, separator=blank & isinstance(table, PlainText))
    if reading.textless == "drop":
        table.skipped.update(dict.fromkeys(batch["line"].filter(blank), "no text"))
        return batch.filter(~blank)
    return batch


def _refuse_unfit_for_dedup(settings: DedupSettings, table: Table, column: str) -> None:
    if not isinstance(column, Joined):
        if settings.text_column is None:
            _refuse_part_of_a_pair(table, column)
    elif settings.lines:
        path = list_path(column, table.columns)
        if column.columns != (column,) or path is None or EVERY_ITEM in path.steps:
            raise InputError(
                f"{table.source.name}: --lines rewrites one field of plain text in each record, "
                f"and the text is joined from several ({' + '.join(column.columns)}); name one "
                "with --text-column, such as messages.-1.content for a chat's last turn, or leave "
                "out --lines"
            )


def _refuse_part_of_a_pair(table: Table, column: str) -> None:
    """Refuse to call records copies by their answers alone, since their prompts may differ."""
    prompts = [name for name in table.columns if name != column and names.folded(name) in _PROMPTS]
    if prompts:
        raise InputError(
            f"{table.source.name} has text in {column!r} and in {prompts[0]!r}; say with "
            "--text-column by which of them records are copies, or repeat it for both"
        )


def _refuse_several_fields(table: Table, column: str) -> None:
    """Lines can be cut only from one field. A turn of a chat, named by its place, is one."""
    if isinstance(column, Joined):
        first, *others = column.columns
        path = list_path(first, table.columns)
        if others or not path or EVERY_ITEM in path.steps:
            raise InputError(
                f"{table.source.name}: --lines rewrites one field of plain text in each record, "
                f"which {column!r} is not; name one with --text-column, or leave out --lines"
            )


def _has_rival(reading: TextReading, table: Table, column: str) -> bool:
    """Whether we chose `column` over another with a usual name for the text."""
    others = (names.folded(name) for name in table.columns if name != column)
    return reading.text_column is None and any(name in names.TEXT for name in others)


def other_texts(batch: pl.DataFrame) -> pl.DataFrame:
    """List what each `record` holds beside its `text`, with the record's place in the batch."""
    if batch["record"].dtype == pl.String:
        rows = [
            (place, column, text)
            for place, (own, record) in enumerate(batch.select("text", "record").iter_rows())
            for column, cell in parse_json(record.encode()).items()
            if cell != own
            for text in _json_strings(cell)
        ]
        texts = pl.DataFrame(rows, _TEXTS, orient="row")
    else:
        found = [pl.DataFrame(schema=_TEXTS)]
        for cells in batch["record"].struct.unnest():
            column = pl.select(place=pl.int_range(len(cells)), column=pl.lit(cells.name))
            found += _typed_strings(column.with_columns(text=cells))
        texts = pl.concat(found).sort("place", maintain_order=True)
    parts, places = split_parts(batch["text"])
    own = pl.DataFrame({"place": places, "text": parts})
    return texts.join(own, ["place", "text"], "anti", maintain_order="left")


def _json_strings(cell: Any) -> Iterator[str]:
    if isinstance(cell, str):
        yield cell.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
    elif isinstance(cell, dict | list):
        for part in cell.values() if isinstance(cell, dict) else cell:
            yield from _json_strings(part)


def _typed_strings(cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    kind = cells["text"].dtype
    if kind == pl.Struct:
        for part in cells["text"].struct.unnest():
            yield from _typed_strings(cells.with_columns(text=part))
    elif kind in (pl.List, pl.Array):
        yield from _typed_strings(cells.explode("text"))
    elif kind in (pl.String, pl.Categorical, pl.Enum):
        yield cells.cast({"text": pl.String})


def record_sources(settings: BySource, shard: Shard) -> Iterator[pl.DataFrame]:
    """Read frames of `line` and `source`."""
    table = shard.open(settings)
    column = named_column(table, str(settings.column), "--by")
    for batch in table.batches({"source": column}):
        yield batch.select("line", source=group_names(table, column, batch["source"]))
    # The record's text has been tokenized by now, so it is too late to skip it.
    for skip in table.skips:
        if skip.reason == "a value that is no text":
            raise table.fault(skip.line, f"{column!r} is no text, as --by needs; mend the record")


def source_spellings(settings: BySource, sources: Iterable[str]) -> dict[str, str]:
    """Give one name to a source that is spelled in several ways. Files are always apart."""
    return respellings(sources) if settings.column and settings.fold != "none" else {}
