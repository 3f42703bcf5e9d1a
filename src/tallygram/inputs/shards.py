"""A corpus file as batches of tokenized sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.errors import InputError
from tallygram.inputs import names
from tallygram.inputs.columns import (
    as_text,
    named_column,
    no_usual_column,
    usual_column,
    with_whole_numbers,
)
from tallygram.inputs.corpus_signs import (
    check_later_block,
    has_wrapped_records,
    is_wrapped,
    layout_doubt,
    refuse_other_kinds,
)
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.json_lines import Fields, JsonLines
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import Joined
from tallygram.inputs.lines import BLOCK_BYTES, ByteRange, cut_into_ranges
from tallygram.inputs.list_paths import EVERY_ITEM, list_path
from tallygram.inputs.settings import CorpusReading, TextReading
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source
from tallygram.text.parts import parted_by
from tallygram.text.prose import sentences_of_documents, sentences_of_prose
from tallygram.text.tokenizers import Tokenizer
from tallygram.text.tokens import Tokens

_PLAIN_FORMATS: dict[str, type[Table]] = {kind.__name__: kind for kind in (PlainText, JsonLines)}
_LINE_FORMATS = ("text", "kaldi", "trn", "conll")
_READ_AS_PROSE = "read as prose, as its lines are wrapped; --split lines makes each line a sentence"


@dataclass(frozen=True)
class Shard:
    """A file, or a stretch of a large one, that one task reads."""

    source: Source
    byte_range: ByteRange
    format: str
    column: str | None  # None in a file without records
    weight_column: str | None = None
    fields: Fields | None = None  # of JSON Lines, which a stretch might not show
    warnings: tuple[str, ...] = ()  # of how the file is read
    prose: bool = False  # whether sentences run across lines, by --split or by the file's look
    wrapped: bool = False  # whether that is by its look
    format_named: str | None = None  # the --input-format that it is read with

    def open(self, reading: TextReading) -> Table:
        if self.format_named != reading.input_format:
            reading = replace(reading, input_format=self.format_named)
        known = _PLAIN_FORMATS.get(self.format)  # which saves looking at the file again
        table = (known or open_corpus)(self.source, reading)
        table.byte_range = self.byte_range
        if self.fields and isinstance(table, JsonLines):
            table.fields = self.fields
        if isinstance(table, PlainText):
            table.check_block = partial(check_later_block, table, as_prose=self.prose)
        return table


@dataclass(frozen=True)
class Sentences:
    tokens: Tokens
    lines: NDArray[np.int64]  # the line or record that each sentence came from
    weights: NDArray[np.int64] | None = None  # how many times each counts


def plan_shards(source: Source, reading: TextReading, weights: str | None = None) -> list[Shard]:
    whole = whole_shard(source, reading, weights)
    if whole.format not in _PLAIN_FORMATS:
        return [whole]
    # A sentence of prose may cross any line but a blank one.
    by_paragraph = whole.prose and whole.format == PlainText.__name__
    ranges = cut_into_ranges(source, reading.encoding, 2 * BLOCK_BYTES, by_paragraph)
    return [replace(whole, byte_range=byte_range) for byte_range in ranges]


def whole_shard(source: Source, reading: TextReading, weights: str | None = None) -> Shard:
    table = open_corpus(source, reading)
    weights = named_column(table, weights, "--weight-column") if weights and table.columns else None
    fields = None
    if isinstance(table, JsonLines):
        # A file without a valid record has no fields, and must still be read for its bad lines.
        expected: Fields = {name: (name,) for name in ("text", *reading.named_columns())}
        fields = table.fields = table.fields or expected
    if isinstance(table, PlainText):
        column: str | None = "text"
        weights, wrapped = None, is_wrapped(table)
    else:
        column = text_column(table, reading)
        wrapped = column is not None and has_wrapped_records(table, column)
    prose = wrapped
    if isinstance(reading, CorpusReading):
        prose = wrapped or reading.split == "sentences"
        if wrapped:
            table.warn(_READ_AS_PROSE)
    return Shard(
        source,
        ByteRange(),
        type(table).__name__,
        column,
        weights,
        fields,
        warnings=(*table.warnings,),
        prose=prose,
        wrapped=wrapped,
        format_named=table.reading.input_format,
    )


def read_sentences(
    shard: Shard,
    reading: CorpusReading,
    tokenizer: Tokenizer,
    tally: Counter[str],
    skips: list[Skip],
) -> Iterator[Sentences]:
    """Yield the shard's sentences, noting in `tally` and `skips` what was read and passed over."""
    if shard.column is None:
        return
    table = shard.open(reading)
    weights = {"weight": shard.weight_column} if shard.weight_column else {}
    batches = _counted(table, table.batches({"text": shard.column, **weights}), tally)
    if isinstance(table, PlainText):
        rows = sentences_of_prose(batches) if shard.prose else batches
    else:
        rows = (record_lines(table, shard.column, batch, shard.prose) for batch in batches)
    for batch in rows:
        yield tokenize_sentences(batch, tokenizer, tally)
    skips.extend(table.skips)
    if isinstance(table, PlainText):
        tally["lines"] += len(table.skipped)


def _counted(
    table: Table, batches: Iterator[pl.DataFrame], tally: Counter[str]
) -> Iterator[pl.DataFrame]:
    for batch in batches:
        tally["lines"] += batch.height
        if "weight" in batch.columns:
            batch = with_whole_numbers(table, batch, "weight", "a weight")
            tally["zero_weight_lines"] += int((batch["weight"] == 0).sum())
            batch = batch.filter(pl.col("weight") > 0)
        yield batch


def record_lines(table: Table, column: str, batch: pl.DataFrame, prose: bool) -> pl.DataFrame:
    batch = checked_texts(table, column, batch, "\n\n" if prose else "\n")
    if prose:
        texts = batch["text"].str.replace_all("\r\n?", "\n")
        batch = batch.with_columns(sentences_of_documents(texts))
    return split_lines(batch)


def split_lines(texts: pl.DataFrame) -> pl.DataFrame:
    """A row for each line of each `text`."""
    unified = pl.col("text").str.replace_all("\r\n?", "\n").str.strip_suffix("\n")
    return texts.with_columns(unified.str.split("\n")).explode("text")


def tokenize_sentences(rows: pl.DataFrame, tokenizer: Tokenizer, tally: Counter[str]) -> Sentences:
    tokens, rows = sentences_with_words(rows, tokenizer, tally)
    weights = rows["weight"].to_numpy() if "weight" in rows.columns else None
    return Sentences(tokens, rows["line"].to_numpy(), weights)


def sentences_with_words(
    rows: pl.DataFrame, tokenizer: Tokenizer, tally: Counter[str]
) -> tuple[Tokens, pl.DataFrame]:
    """Cut each row's `text`. Returns the tokens and the rows of the sentences that have any."""
    tokens, stray_markers = tokenizer.encode(rows["text"])
    filled = tokens.lengths > 0
    tally.update(
        blank_lines=int((~filled).sum()),
        stray_markers=stray_markers,
        bytes=int(rows["text"].str.len_bytes().to_numpy()[filled].sum() + filled.sum()),
    )
    if stray_markers:  # a mark inside a line ends one sentence and begins another
        rows = tokenizer.split_at_marks(rows)
        tokens, _ = tokenizer.encode(rows["text"])
        filled = tokens.lengths > 0
    tally.update(
        sentences=int(filled.sum()),
        words=len(tokens.ids),
        hidden_bytes=tokenizer.hidden_bytes(rows["text"], tokens),
    )
    kept = Tokens(tokens.words, tokens.ids, tokens.lengths[filled])
    return kept, rows if filled.all() else rows.filter(filled)


def open_corpus(source: Source, reading: TextReading) -> Table:
    """Open a file of texts, and stop if plain lines seem to hold more than those."""
    table = open_table(source, reading)
    if not isinstance(table, PlainText) or reading.input_format:
        return table
    if reading.text_column:
        # Plain shards may lie beside tables, so --text-column makes a file CSV only if it has that.
        tabular = open_table(source, replace(reading, skip_titles=True), CsvTable)
        if reading.no_header or any(map(tabular.has_column, reading.text_columns)):
            return open_table(source, reading, CsvTable)
    doubt = layout_doubt(table.opening)
    if doubt and reading.format_in_doubt in _LINE_FORMATS:
        return open_table(source, replace(reading, input_format=reading.format_in_doubt))
    refuse_other_kinds(table)
    if doubt:
        raise InputError(f"{source.name}: {doubt}")
    return table


def text_column(table: Table, reading: TextReading, usual: tuple[str, ...] = ()) -> str | None:
    """The column of the text, which is `Joined` if that lies in several places."""
    if not table.columns:
        return None
    named = [named_column(table, name, "--text-column") for name in reading.text_columns]
    columns = [*dict.fromkeys(named)] or [_usual_text_column(table, usual)]
    if columns == ["text"]:
        return "text"
    if any(map(table.holds_chats, columns)):
        framing = () if reading.reads_system_prompts else _framing_columns(table)
        return Joined.of(columns, framing, reading.reads_system_prompts)
    path = list_path(columns[0], table.columns)
    if columns[1:] or (path and (EVERY_ITEM in path.steps or path.steps[-1] == "content")):
        return Joined.of(columns, (), with_system_prompts=True)
    return columns[0]


def _framing_columns(table: Table) -> Sequence[str]:
    if isinstance(table, JsonLines):
        return names.CHAT_FRAMING  # since a key may first appear late
    return [name for name in table.own_columns if name.partition(".")[0] in names.CHAT_FRAMING]


def _usual_text_column(table: Table, usual: tuple[str, ...]) -> str:
    if "text" in table.columns:
        return "text"
    for some in (usual, names.TEXT):
        if column := usual_column(table, some, "the text", "--text-column"):
            return column
    chat = usual_column(table, names.CHAT, "the chat", "--text-column")
    if chat and table.holds_chats(chat):
        return chat
    others = [column for column in table.own_columns if column != names.INDEX]
    if len(others) == 1 and table.has_certain_header:
        return others[0]
    raise no_usual_column(table, "the text", "--text-column")


def checked_texts(
    table: Table,
    column: str,
    batch: pl.DataFrame,
    part_break: str = "\n\n",
    with_framing: bool = False,
) -> pl.DataFrame:
    """The records that have a text. `part_break` comes between the parts of a joined one."""
    if isinstance(column, Joined):
        batch = batch.with_columns(parted_by(batch["text"], part_break))
        batch = batch if with_framing else batch.drop("framing")
    texts = as_text(table, column, batch["text"])
    if texts.dtype != pl.String and not (texts.list.len() > 1).any():
        texts = texts.list.first()
    if texts.dtype != pl.String:
        raise InputError(
            f"{table.source.name}: column {column!r} holds lists; join each into one text, or "
            f"pass --text-column '{column}.*' if each item is a text of its own"
        )
    problem = f"the record has no {column!r}; check --text-column, mend the record"
    return table.without(
        batch.with_columns(text=texts), texts.is_null(), "no text", lambda _: problem
    )
