"""What a search for phrases has to show."""

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.source_order import in_order

# Many phrases in many sources give more pairs than can be listed.
_MOST_PAIRS = 1_000_000


def find_outcome(
    phrases: pl.Series, words: pl.DataFrame, counts: pl.DataFrame, shown: pl.DataFrame
) -> Outcome:
    """Sum up a search. `counts` has a row for each shard and phrase number with matches."""
    counts = counts.group_by("phrase", "source").agg(pl.sum("count"))
    total, all_words = int(counts["count"].sum()), int(words["words"].sum())
    numbers = pl.select(phrase=pl.int_range(len(phrases)))
    by_phrase = numbers.join(counts, on="phrase", how="left").group_by("phrase")
    totals = _with_rates(by_phrase.agg(pl.sum("count"), words=pl.lit(all_words)), phrases)

    notes = []
    if len(phrases) * words.height <= _MOST_PAIRS:
        pairs = numbers.join(words, how="cross").join(counts, on=["phrase", "source"], how="left")
    else:
        pairs = counts.join(words, on="source")
        notes.append("There are too many phrases and sources to list those with no match.")
    pairs = pairs.select("phrase", "source", pl.col("count").fill_null(0), "words")
    pairs = pairs.sort(pl.col("source").cast(pl.Enum(in_order(words["source"]))))
    by_source = _with_rates(pairs, phrases)

    printed = [PrintedTable.of_frame("In all", totals)]
    printed.append(PrintedTable.of_frame("By source", by_source))
    if total:
        printed.append(_concordance(shown, total, len(phrases) > 1))
    summary = {
        "count": total,
        "words": all_words,
        "phrases": totals.to_dicts(),
        "sources": by_source.to_dicts(),
    }
    return Outcome(summary, printed, notes, headline=f"{total:,} matches")


def _with_rates(counts: pl.DataFrame, phrases: pl.Series) -> pl.DataFrame:
    counts = counts.sort("phrase", maintain_order=True)
    rate = pl.when(pl.col("words") > 0).then(pl.col("count") * 1e6 / pl.col("words"))
    return counts.with_columns(phrase=phrases.gather(counts["phrase"]), per_million=rate)


def _concordance(shown: pl.DataFrame, total: int, several_phrases: bool) -> PrintedTable:
    names = ["phrase", "source", "file", "line"]
    if shown["id"].is_not_null().any():
        names.append("id")
    if not several_phrases:
        names.remove("phrase")
    if (shown["source"] == shown["file"]).all():
        names.remove("source")
    left = pl.col("left").str.strip_chars_end()
    shown = shown.select(
        *names,
        left.str.pad_start(left.str.len_chars().max()),
        "match",
        pl.col("right").str.strip_chars_start(),
    )
    title = "Matches" + (f" ({shown.height} of {total:,})" if total > shown.height else "")
    return PrintedTable(title, shown.columns, shown.rows())
