"""From each token's probability to rows for lines and tokens, and to a corpus's perplexity."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.inputs.shards import Sentences
from tallygram.lm.counting.levels import Floats, Mask
from tallygram.lm.scoring.lookup import Orders
from tallygram.text.tokenizers import EOS
from tallygram.text.tokens import words_in

# Sums by name, of one batch or of all. Names that are numbers count the matches of that order.
Totals = dict[str, float]


class Blank(NamedTuple):
    before: str
    options: Sequence[str]
    after: str


@dataclass(frozen=True)
class TextScores:
    log10_prob: Floats  # by model and text
    words: NDArray[np.int64]
    tokens: NDArray[np.int64]  # all that are scored, with any ends of sentences
    bytes: NDArray[np.int64]


def text_scores(texts: pl.Series, rows: pl.DataFrame) -> TextScores:
    """From one model's row of `tokens` and `log10_prob` for each text."""
    counts = words_in(texts).list.len(), rows["tokens"], texts.str.len_bytes()
    return TextScores(
        rows["log10_prob"].to_numpy()[None], *(each.cast(int).to_numpy() for each in counts)
    )


def spelling_bits(word_bytes: int, words: int) -> int:
    """What it takes to write unknown words out, once <unk> has announced each.

    Each byte takes 8 bits, and so does the byte FF that ends the word, which UTF-8 never uses.
    """
    return 8 * (word_bytes + words)


def add_up(totals: Iterable[Totals]) -> Totals:
    totals = list(totals)
    names = dict.fromkeys(name for each in totals for name in each)
    return {name: math.fsum(each.get(name, 0) for each in totals) for name in names}


def summarize(totals: Totals, order: int, text_bytes: int, normalized: bool) -> dict[str, Any]:
    """A corpus's figures. Of these, only bits per byte pay for spelling unknown words."""
    tokens, oov = int(totals["tokens"]), int(totals["oov"])
    bits = -totals["log10_prob"] * math.log2(10)
    figures = {
        "perplexity": perplexity(totals["log10_prob"], tokens),
        "perplexity_without_oov": perplexity(totals["known_log10_prob"], tokens - oov),
        "cross_entropy": bits / tokens,
        "bits_per_byte": (bits + totals["spelling_bits"]) / text_bytes,
    }
    return {
        **(figures if normalized else dict.fromkeys(figures)),
        "tokens": tokens,
        "bytes": text_bytes,
        "oov": oov,
        "oov_rate": oov / tokens,
        "zero_probability_tokens": int(totals["zeros"]),
        "log10_prob": totals["log10_prob"],
        **({"top_k_accuracy": totals["top_k"] / tokens} if "top_k" in totals else {}),
        "matched_orders": {str(n): int(totals.get(str(n), 0)) for n in range(1, order + 1)},
    }


@dataclass(frozen=True)
class ScoredSentences:
    sentences: Sentences
    unknown: Mask  # for each word
    # For each word and each </s>:
    prob: Floats
    matched: Orders
    normalized: bool  # if not, these are scores, which have no perplexity

    @cached_property
    def log10_prob(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log10(self.prob)

    @cached_property
    def oov(self) -> Mask:
        oov, words = np.zeros(len(self.prob), bool), np.flatnonzero(self.unknown)
        # A word comes later among the tokens by one </s> for each sentence before its own.
        oov[words + np.cumsum(self.sentences.tokens.lengths).searchsorted(words, "right")] = True
        return oov

    def totals(self) -> Totals:
        tokens = self.sentences.tokens
        sizes = tokens.words.str.len_bytes().to_numpy()[tokens.ids[self.unknown]]
        orders = range(int(self.matched.max(initial=0)) + 1)
        return {
            "spelling_bits": spelling_bits(int(sizes.sum()), len(sizes)),
            "tokens": len(self.prob),
            "oov": int(np.count_nonzero(self.oov)),
            "zeros": int(np.count_nonzero(self.prob == 0)),
            "log10_prob": float(self.log10_prob.sum()),
            "known_log10_prob": float(self.log10_prob.sum(where=~self.oov)),
            **{str(n): int(np.count_nonzero(self.matched == n)) for n in orders},
        }

    def token_rows(self) -> pl.DataFrame:
        tokens = self.sentences.tokens
        spellings = pl.concat([tokens.words, pl.Series([EOS])])
        places = np.insert(tokens.ids, np.cumsum(tokens.lengths), len(tokens.words))
        rows = pl.DataFrame(
            {
                "line": np.repeat(self.sentences.lines, tokens.lengths + 1),
                "word": spellings.gather(places),
                "oov": self.oov,
                "matched_order": self.matched.astype(np.int32),
                "prob": self.prob,
                "log10_prob": self.log10_prob,
            }
        )
        position = pl.int_range(1, pl.len() + 1).over("line").alias("position")
        return rows.select("line", position, pl.exclude("line"))

    def line_rows(self) -> pl.DataFrame:
        """A record of several lines is several sentences, and one row."""
        sizes = self.sentences.tokens.lengths + 1
        lines, firsts = np.unique(self.sentences.lines, return_index=True)
        starts = (np.cumsum(sizes) - sizes)[firsts]
        tokens = np.diff(starts, append=len(self.prob))
        log10_prob = np.add.reduceat(self.log10_prob, starts)
        return pl.DataFrame(
            {
                "line": lines,
                "tokens": tokens,
                "oov": np.add.reduceat(self.oov, starts, dtype=np.int64),
                "log10_prob": log10_prob,
                "perplexity": perplexity(log10_prob, tokens),
            }
        ).with_columns(pl.when(self.normalized).then("perplexity"))


def perplexity(log10_prob: Any, tokens: Any) -> Any:
    """Of numbers, NumPy arrays or Polars expressions."""
    try:
        return 10 ** (-log10_prob / tokens)
    except OverflowError:
        return math.inf
