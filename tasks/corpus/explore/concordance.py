"""Concordance lines: matches with their context, as the corpus spells them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from tallygram.command.errors import TallygramError
from tallygram.command.runner import in_batches
from tallygram.corpus.settings.counting import FindSettings
from tallygram.inputs import names
from tallygram.inputs.columns import named_column, scalars
from tallygram.inputs.formats.json_lines import JsonLines
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.shards import Shard, record_lines
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.explore.search_phrases import Found
from tallygram.text.prose import placed_sentences, visible_sizes
from tallygram.text.token_spans import LongSpans, Span, token_spans
from tallygram.text.tokenizers import Tokenizer

_QUOTE = {"left": pl.String, "match": pl.String, "right": pl.String, "before": pl.Int64}
COLUMNS = {
    **dict.fromkeys(("phrase", "source", "file"), pl.String),
    "line": pl.Int64,
    **dict.fromkeys(("left", "match", "right", "id"), pl.String),
}
# Python holds so many quotations at a time, and the tokens of so many characters.
_QUOTES_AT_ONCE = 50_000
_CHARACTERS_AT_ONCE = 1 << 20


def quote_shard(
    settings: FindSettings, tokenizer: Tokenizer, phrases: pl.Series, found: Found
) -> Path:
    """Save the shard's concordance lines."""
    rows, path = _quoted(settings, tokenizer, found), found.matches.with_suffix(".quoted")
    file = pl.lit(found.shard.source.name)
    rows = rows.with_columns(phrase=phrases.gather(rows["phrase"]), file=file)
    ids = _ids_on(rows["line"], found.shard, settings)
    rows = rows.join(ids, on="line", how="left", maintain_order="left")
    save_parquet(rows.select(*COLUMNS), path, fast=True)
    return path


def concordance(paths: Sequence[Path]) -> pl.LazyFrame:
    return scan_parquet(*paths) if paths else pl.LazyFrame(schema=COLUMNS)


def id_column(settings: FindSettings, table: Table) -> str | None:
    if settings.id is not None:
        return named_column(table, settings.id, "--id")
    return names.likeliest_id(table.columns)


def check_id_column(settings: FindSettings, shards: Iterable[Shard]) -> None:
    """Refuse an --id that a file lacks, whether or not the file has a match."""
    if settings.id is not None:
        for shard in shards:
            if shard.column is not None:
                id_column(settings, shard.open(settings))


def _ids_on(lines: pl.Series, shard: Shard, settings: FindSettings) -> pl.DataFrame:
    """Read the `line` and `id` of these records, apart from the text: a bad id loses no match."""
    table = shard.open(replace(settings, on_error="skip"))
    column = id_column(settings, table)
    found = [pl.DataFrame(schema={"line": pl.Int64, "id": pl.String})]
    if column is None:
        return found[0]
    if type(table) is JsonLines:
        table.only_lines = lines.unique().sort()
    for batch in table.batches({"optional id": column}):
        own = batch.filter(pl.col("line").is_in(lines.implode()))
        cells = own["optional id"]
        if settings.id is None and cells.dtype.is_nested():
            continue
        ids = scalars(table, column, cells)
        if cells.dtype.is_float():  # pandas turns whole numbers into floats
            ids = ids.str.strip_suffix(".0")
        found.append(own.select(pl.col("line").cast(pl.Int64), id=ids))
        if batch.height and batch["line"][-1] >= lines.max():
            break
    return pl.concat(found)


def _quoted(settings: FindSettings, tokenizer: Tokenizer, found: Found) -> pl.DataFrame:
    matches = scan_parquet(found.matches).collect()
    sentences, line_ends = _sentences_on(matches["line"].unique(), found.shard, settings)
    tokens, inner_marks = tokenizer.encode(sentences["text"])
    if inner_marks:
        sentences = tokenizer.split_at_marks(sentences)
        tokens, _ = tokenizer.encode(sentences["text"])
    sentences = sentences.filter(tokens.lengths > 0)
    sentences = sentences.with_columns(nth=pl.int_range(pl.len()).over("line"))
    places = matches.group_by("line", "nth").agg("start", "length")
    sentences = sentences.join(places, on=["line", "nth"], maintain_order="left")
    quotes = quotes_of(sentences, tokenizer, settings.context, line_ends is not None)
    if quotes.height != matches.height:
        raise TallygramError(
            f"{found.shard.source.name} differs from its cached tokens; clear the cache"
        )
    rows = matches.hstack(quotes)
    if line_ends is None:
        return rows
    true_lines = line_ends["end"].search_sorted(rows["before"], side="right")
    return rows.with_columns(line_ends["line"].gather(true_lines))


def quotes_of(
    sentences: pl.DataFrame, tokenizer: Tokenizer, context: int, wrapped: bool
) -> pl.DataFrame:
    """Quote the matches at each sentence's lists of `start` and `length`."""
    quoting, quotes = _quotes(sentences, tokenizer, context, wrapped), [pl.DataFrame(schema=_QUOTE)]
    while some := [*islice(quoting, _QUOTES_AT_ONCE)]:
        quotes.append(pl.DataFrame(some, _QUOTE, orient="row"))
    return pl.concat(quotes)


def _quotes(
    sentences: pl.DataFrame, tokenizer: Tokenizer, context: int, wrapped: bool
) -> Iterator[tuple[str, str, str, int]]:
    """Yield each match between its contexts, and if `wrapped` the visible characters before it."""
    rows = sentences.select("text", "before", "start", "length").iter_rows()
    for (text, before, starts, lengths), spans in zip(
        rows, _spans(sentences["text"], tokenizer), strict=True
    ):
        counted = 0
        for start, length in zip(starts, lengths, strict=True):
            first, end = spans[start][0], spans[start + length - 1][1]
            if wrapped:
                before += _visible_size(text[counted:first])
                counted = first
            left, right = text[max(first - context, 0) : first], text[end : end + context]
            yield left, text[first:end], right, before


def _spans(texts: pl.Series, tokenizer: Tokenizer) -> Iterator[list[Span] | LongSpans]:
    sizes = texts.str.len_chars().to_list()
    for places in in_batches(range(len(sizes)), sizes.__getitem__, _CHARACTERS_AT_ONCE):
        if sizes[places[0]] > _CHARACTERS_AT_ONCE:  # and so alone in its batch
            yield LongSpans(texts[places[0]], tokenizer)
        else:
            yield from token_spans(texts.gather(places), tokenizer)


def _visible_size(text: str) -> int:
    # Python takes four control characters for white space that Polars does not.
    return sum(map(len, text.split())) + sum(map(text.count, "\x1c\x1d\x1e\x1f"))


def _sentences_on(
    lines: pl.Series, shard: Shard, settings: FindSettings
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Read the sentences that begin on these lines, and for wrapped prose where each line ends."""
    table, column, prose = shard.open(settings), shard.column or "text", shard.prose
    wrapped = prose and isinstance(table, PlainText)
    wanted, last = pl.col("line").is_in(lines.implode()), lines.max()
    kept, line_sizes = [], []

    def measured() -> Iterator[pl.DataFrame]:
        for batch in table.batches({"text": column}):
            line_sizes.append(batch.select("line", size=visible_sizes(batch["text"])))
            yield batch

    for batch in placed_sentences(measured()) if wrapped else table.batches({"text": column}):
        own = batch.filter(wanted) if wrapped else batch.filter(wanted).with_columns(before=0)
        if own.height:
            plain = isinstance(table, PlainText)
            kept.append(own if plain else record_lines(table, column, own, prose))
        if batch.height and batch["line"][-1] > last:
            break
    ends = pl.concat(line_sizes).select("line", end=pl.col("size").cum_sum()) if wrapped else None
    return pl.concat(kept), ends
