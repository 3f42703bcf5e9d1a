"""Reading test items: the text of each, and whatever other text its record holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from tallygram.command.errors import InputError
from tallygram.corpus.document_reader import other_texts
from tallygram.corpus.settings.items import ItemSearch, OverlapSettings
from tallygram.inputs import names
from tallygram.inputs.columns import as_text, named_column, with_ids
from tallygram.inputs.formats.table import Table
from tallygram.inputs.records import Wanted
from tallygram.inputs.shards import checked_texts, open_corpus, text_column
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source
from tallygram.text.parts import PART_BREAK
from tallygram.text.scripts import UNSPACED_CHARACTER
from tallygram.text.tokenizers import Tokenizer

_ITEM_NAMES = ("question", "prompt", "source", "input", *names.GOLD)
# What a system answered is no part of the test. These three also name parts of test items.
_ANSWERED = {*names.PRED} - {"output", "hypothesis", "candidate"}
# In a column that nobody named, a shorter cell is a label or a name, which any text may have.
_LEAST_OTHER_WORDS = 8


@dataclass(frozen=True)
class ReadItems:
    items: pl.DataFrame  # any `id`, `item_file`, `item_line`, and `row`, from 1
    texts: pl.DataFrame  # `row`, `item_file`, `column` and `text`; each item has one at least
    notes: list[str]  # on the columns that they came from
    skips: list[Skip]


def read_items(
    settings: ItemSearch, tokenizer: Tokenizer, called: Sequence[str], sources: Sequence[Source]
) -> ReadItems:
    items: list[pl.DataFrame] = []
    texts, notes, skips = [], [], []
    for name, source in zip(called, sources, strict=True):
        try:
            table, rows, own = _read_file(settings, tokenizer, source)
        except InputError as error:
            message = str(error).replace("--text-column", "--item-column")
            raise InputError(message.replace("--input-format", "--item-format")) from None
        skips += table.skips
        if rows.is_empty():
            continue
        first = sum(map(len, items)) + 1
        rows = rows.with_columns(row=pl.int_range(first, first + pl.len()), item_file=pl.lit(name))
        placed = own.join(rows, "line", maintain_order="left")
        texts.append(placed.select("row", "item_file", "column", "text"))
        items.append(rows.rename({"line": "item_line"}))
        if len(table.columns) > 1:
            columns = " and ".join(map(repr, own["column"].unique(maintain_order=True)))
            notes.append(f"Items: {source.name}, column {columns}")
    if not items:
        raise InputError(f"{sources[0].name} is empty; give a test item on each line or row")
    if isinstance(settings, OverlapSettings) and len({frame.width for frame in items}) > 1:
        raise InputError("only some files of items have ids; give them all an id column, or none")
    in_order = pl.concat(texts).sort("row", maintain_order=True)
    return ReadItems(pl.concat(items, how="diagonal"), in_order, notes, skips)


def _read_file(
    settings: ItemSearch, tokenizer: Tokenizer, source: Source
) -> tuple[Table, pl.DataFrame, pl.DataFrame]:
    """Read a file of items. Returns the table, its items' `line` and any `id`, and their texts."""
    first, *more = settings.item_column or (None,)
    reading = replace(
        settings,
        text_column=first,
        input_format=settings.item_format,
        format_in_doubt=settings.input_format,
    )
    table = open_corpus(source, reading)
    column = text_column(table, reading, _ITEM_NAMES)
    if column is None:
        return table, pl.DataFrame(), pl.DataFrame()
    named = {f"text {n}": named_column(table, name, "--item-column") for n, name in enumerate(more)}
    wanted = {"text": column, **named}
    id_column = Wanted(settings.id, "--id", ("id",), names.ID).find(table)
    takes_others = first is None and len(table.columns) > 1
    read = table.whole_batches if takes_others else table.batches
    items, texts = [], []
    for batch in read(wanted | {"id": id_column} if id_column else wanted):
        batch = checked_texts(table, column, batch, PART_BREAK)
        if id_column:
            batch = with_ids(table, batch, {"id": id_column})
        items.append(batch.select(["id", "line"] if id_column else "line"))
        for key, own in wanted.items():
            cells = batch.select("line", column=pl.lit(own), text=as_text(table, own, batch[key]))
            if cells["text"].dtype == pl.String:
                cells = cells.with_columns(pl.col("text").str.split(PART_BREAK))
            texts.append(cells.explode("text"))
        if takes_others:
            texts.append(_passages(batch, tokenizer))
    if not items:
        return table, pl.DataFrame(), pl.DataFrame()
    return table, pl.concat(items), pl.concat(texts).drop_nulls("text")


def _passages(batch: pl.DataFrame, tokenizer: Tokenizer) -> pl.DataFrame:
    """List the passages that these records hold beside their `text`, such as a worked answer."""
    rows = other_texts(batch)
    answered = [name for name in rows["column"].unique() if names.folded(name) in _ANSWERED]
    rows = rows.select(batch["line"].gather(rows["place"]), "column", "text")
    rows = rows.filter(~pl.col("column").is_in(answered))
    # An address or a file's name has many words, but no spaces.
    rows = rows.filter(pl.col("text").str.contains(rf"\S\s+\S|{UNSPACED_CHARACTER}"))
    if rows.is_empty():
        return rows
    return rows.filter(tokenizer.encode_documents(rows["text"]).lengths >= _LEAST_OTHER_WORDS)
