"""A corpus file as batches of tokenized sentences."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.errors import InputError
from tallygram.inputs import names
from tallygram.inputs.columns import (
    as_text,
    named_column,
    no_usual_column,
    usual_column,
    with_whole_numbers,
)
from tallygram.inputs.corpus_signs import corpus_warnings, refuse_other_kinds
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.json_lines import Fields, JsonLines
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.lines import BLOCK_BYTES, ByteRange, cut_into_ranges
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source
from tallygram.settings.shared import CorpusReading, TextReading
from tallygram.text.prose import sentences_of_documents, sentences_of_prose
from tallygram.text.tokenizers import Tokenizer
from tallygram.text.tokens import Tokens

_PLAIN_FORMATS: dict[str, type[Table]] = {kind.__name__: kind for kind in (PlainText, JsonLines)}


@dataclass(frozen=True)
class Shard:
    """A file, or a stretch of a large one, that one step reads."""

    source: Source
    byte_range: ByteRange
    format: str
    column: str | None  # None in a file without records
    weight_column: str | None = None
    fields: Fields | None = None  # of JSON Lines, which a stretch might not show
    warnings: tuple[str, ...] = ()  # of how the file is read

    def open(self, reading: TextReading) -> Table:
        known = _PLAIN_FORMATS.get(self.format)  # which saves looking at the file again
        table = (known or open_corpus)(self.source, reading)
        table.byte_range = self.byte_range
        if self.fields and isinstance(table, JsonLines):
            table.fields = self.fields
        return table


@dataclass(frozen=True)
class Sentences:
    tokens: Tokens
    lines: NDArray[np.int64]  # the line or record that each sentence came from
    weights: NDArray[np.int64] | None = None  # how many times each counts


def plan_shards(source: Source, reading: TextReading, weights: str | None = None) -> list[Shard]:
    table = open_corpus(source, reading)
    format = type(table).__name__
    weights = named_column(table, weights, "--weight-column") if weights and table.columns else None
    if isinstance(table, JsonLines):
        # A file without a valid record has no fields, and must still be read for its bad lines.
        table.fields = table.fields or {n: (n,) for n in ("text", *reading.named_columns())}
        column = text_column(table, reading)
        ranges = cut_into_ranges(source, reading.encoding, 2 * BLOCK_BYTES)
        return [
            Shard(source, byte_range, format, column, weights, table.fields)
            for byte_range in ranges
        ]
    if not isinstance(table, PlainText):
        column = text_column(table, reading)
        return [Shard(source, ByteRange(), format, column, weights, warnings=(*table.warnings,))]
    if not reading.input_format:
        refuse_other_kinds(table)
    # A sentence of prose may cross any line but a blank one.
    prose = isinstance(reading, CorpusReading) and reading.split == "sentences"
    ranges = cut_into_ranges(source, reading.encoding, 2 * BLOCK_BYTES, by_paragraph=prose)
    return [
        Shard(source, byte_range, format, "text", warnings=(*table.warnings,))
        for byte_range in ranges
    ]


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
    prose = reading.split == "sentences"
    if isinstance(table, PlainText):
        rows = sentences_of_prose(batches) if prose else batches
    else:
        rows = (record_lines(table, shard.column, batch, prose) for batch in batches)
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
    batch = checked_texts(table, column, batch)
    if prose:
        texts = batch["text"].str.replace_all("\r\n?", "\n")
        batch = batch.with_columns(sentences_of_documents(texts))
    return split_lines(batch)


def split_lines(texts: pl.DataFrame) -> pl.DataFrame:
    """A row for each line of each `text`."""
    unified = pl.col("text").str.replace_all("\r\n?", "\n").str.strip_suffix("\n")
    return texts.with_columns(unified.str.split("\n")).explode("text")


def tokenize_sentences(rows: pl.DataFrame, tokenizer: Tokenizer, tally: Counter[str]) -> Sentences:
    tokens, stray_markers = tokenizer.encode(rows["text"])
    filled = tokens.lengths > 0
    tally.update(
        sentences=int(filled.sum()),
        words=len(tokens.ids),
        blank_lines=int((~filled).sum()),
        stray_markers=stray_markers,
        hidden_bytes=tokenizer.hidden_bytes(rows["text"], tokens),
        bytes=int(rows["text"].str.len_bytes().to_numpy()[filled].sum() + filled.sum()),
    )
    kept = Tokens(tokens.words, tokens.ids, tokens.lengths[filled])
    weights = rows["weight"].to_numpy()[filled] if "weight" in rows.columns else None
    return Sentences(kept, rows["line"].to_numpy()[filled], weights)


def open_corpus(source: Source, reading: TextReading) -> Table:
    table = open_table(source, reading)
    # Plain shards may lie beside tables, so --text-column makes a file CSV only if it has that.
    if isinstance(table, PlainText) and reading.text_column and not reading.input_format:
        tabular = open_table(source, reading, CsvTable)
        if reading.no_header or tabular.has_column(reading.text_column):
            return tabular
    for warning in corpus_warnings(table) if isinstance(table, PlainText) else ():
        table.warn(warning)
    return table


def text_column(table: Table, reading: TextReading, usual: tuple[str, ...] = ()) -> str | None:
    if not table.columns:
        return None
    if reading.text_column is not None:
        return named_column(table, reading.text_column, "--text-column")
    if "text" in table.columns:
        return "text"
    for some in (usual, names.TEXT):
        if column := usual_column(table, some, "the text", "--text-column"):
            return column
    others = [column for column in table.own_columns if column != names.INDEX]
    if len(others) == 1 and table.has_certain_header:
        return others[0]
    raise no_usual_column(table, "the text", "--text-column")


def checked_texts(table: Table, column: str, batch: pl.DataFrame) -> pl.DataFrame:
    texts = as_text(table, column, batch["text"])
    if texts.dtype != pl.String and not (texts.list.len() > 1).any():
        texts = texts.list.first()
    if texts.dtype != pl.String:
        raise InputError(
            f"{table.source.name}: column {column!r} holds lists; join each into one text"
        )
    problem = f"the record has no {column!r}; check --text-column, mend the record"
    return table.without(
        batch.with_columns(text=texts), texts.is_null(), "no text", lambda _: problem
    )
