"""Small files as one batch of sentences, since a frame for each would cost more than its text."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from tallygram.inputs.compression import open_bytes
from tallygram.inputs.formats.json_lines import JsonLines
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import Joined
from tallygram.inputs.settings import CorpusReading
from tallygram.inputs.shards import (
    Sentences,
    Shard,
    checked_texts,
    record_lines,
    tokenize_sentences,
)
from tallygram.inputs.skips import Skip
from tallygram.text.prose import sentences_of_prose
from tallygram.text.tokenizers import Tokenizer

SMALL_BYTES = 256 << 10
# In a group, a line's number has its file's place above this many bits.
LINE_BITS = 40


def groupable_bytes(shards: Sequence[Shard]) -> int | None:
    """The uncompressed size of a file that can be read in a group."""
    shard, *others = shards
    in_fields = shard.column is None or shard.column in (shard.fields or ())
    in_fields = in_fields and not isinstance(shard.column, Joined)
    known = shard.format == PlainText.__name__ or (shard.format == JsonLines.__name__ and in_fields)
    # A group is read in one way, so a file that is prose by its own look stays apart.
    if others or shard.weight_column or shard.wrapped or not known:
        return None
    with open_bytes(shard.source) as stream:
        size = len(stream.read(SMALL_BYTES + 1))
    return size if size <= SMALL_BYTES else None


def read_group(
    shards: Sequence[Shard],
    reading: CorpusReading,
    tokenizer: Tokenizer,
    tally: Counter[str],
    skips: list[Skip],
) -> list[Sentences]:
    """As `read_sentences`, for whole files of one format."""
    plain, prose = shards[0].format == PlainText.__name__, reading.split == "sentences"
    rows: dict[int, str] = {}
    for place, shard in enumerate(shards):
        if shard.column is None:
            continue
        table, before = shard.open(reading), place << LINE_BITS
        with shard.source.held_in_memory():
            own = _records(table, shard.column) if isinstance(table, JsonLines) else _lines(table)
        rows.update((before + line, text) for line, text in own.items())
        skips += [skip._replace(line=before + skip.line) for skip in table.skips]
        tally["lines"] += len(own) + (len(table.skipped) if plain else _textless(table))
        if plain and prose:
            rows[before + (1 << LINE_BITS) - 1] = ""  # a file's end ends its paragraph
    if not rows:
        return []
    batch = pl.DataFrame({"line": [*rows], "text": [*rows.values()]})
    if not plain:
        batch = record_lines(table, "text", batch, prose)
    elif prose:
        batch = pl.concat(sentences_of_prose([batch]))
    return [tokenize_sentences(batch, tokenizer, tally)]


def _lines(table: Table) -> dict[int, str]:
    return {
        line: text
        for block in table.blocks()
        for line, text in enumerate(block.data.decode().split("\n")[:-1], block.first_line)
        if line not in table.skipped
    }


def _records(table: JsonLines, column: str) -> dict[int, str]:
    texts: dict[int, str] = {}
    try:
        for lines, values in table.records():
            for key in table.fields[column]:
                values = [value[key] for value in values]
            texts.update(zip(lines, values, strict=True))  # type: ignore[arg-type]
        "".join(texts.values())
    except (KeyError, TypeError):  # not all are text, so the usual checks decide
        texts = {}
        for batch in table.batches({"text": column}):
            texts.update(checked_texts(table, column, batch).select("line", "text").iter_rows())
    return texts


def _textless(table: Table) -> int:
    """Records without a text count as read, though they are skipped."""
    return [*table.skipped.values()].count("no text")
