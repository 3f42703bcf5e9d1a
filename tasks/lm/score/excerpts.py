"""What a report keeps of the scored text: its worst lines, and its unknown words."""

import numpy as np
import polars as pl

from tallygram.lm.scoring.scores import ScoredSentences

WORST_LINES = 20
_UNKNOWN_WORDS = 100
_MOST_WORDS = 100  # of one line


def worst_of(lines: pl.LazyFrame) -> pl.DataFrame:
    ranked = lines.sort("perplexity", descending=True, nulls_last=True, maintain_order=True)
    return ranked.head(WORST_LINES).collect()


def worst_lines(scored: ScoredSentences) -> pl.DataFrame:
    """Each with its `text`, as the tokenizer cut it."""
    rows, tokens = worst_of(scored.line_rows().lazy()), scored.sentences.tokens
    ends, texts = np.cumsum(tokens.lengths), []
    for line in rows["line"]:
        first, last = np.flatnonzero(scored.sentences.lines == line)[[0, -1]]
        ids = tokens.ids[ends[first] - tokens.lengths[first] : ends[last]]
        more = " …" if len(ids) > _MOST_WORDS else ""
        texts.append(" ".join(tokens.words.gather(ids[:_MOST_WORDS])) + more)
    return rows.with_columns(text=pl.Series(texts, dtype=pl.String))


def unknown_words(scored: ScoredSentences) -> pl.DataFrame:
    tokens = scored.sentences.tokens
    ids, counts = np.unique(tokens.ids[scored.unknown], return_counts=True)
    return pl.DataFrame({"word": tokens.words.gather(ids), "count": counts})


def commonest(words: pl.LazyFrame) -> pl.DataFrame:
    counts = words.group_by("word").agg(pl.sum("count"))
    return counts.sort("count", "word", descending=[True, False]).head(_UNKNOWN_WORDS).collect()
