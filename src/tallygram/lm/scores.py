"""From each token's probability to rows for lines and tokens, and to a corpus's perplexity."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tallygram.lm.levels import Floats, Mask
from tallygram.lm.lookup import Orders
from tallygram.lm.vocabulary import UNK_ID
from tallygram.lm.windows import Ids
from tallygram.text.corpus import Sentences
from tallygram.text.tokenizers import EOS


@dataclass(frozen=True)
class Totals:
    tokens: int
    oov: int
    zero_probability_tokens: int
    log10_prob: float
    log10_prob_without_oov: float

    @classmethod
    def sum(cls, parts: Iterable["Totals"]) -> "Totals":
        tokens, oov, zeros, overall, known = zip(*map(astuple, parts), strict=True)
        return cls(sum(tokens), sum(oov), sum(zeros), math.fsum(overall), math.fsum(known))

    def summary(self) -> dict[str, Any]:
        return {
            "perplexity": 10 ** (-self.log10_prob / self.tokens),
            "perplexity_without_oov": 10
            ** (-self.log10_prob_without_oov / (self.tokens - self.oov)),
            "tokens": self.tokens,
            "oov": self.oov,
            "oov_rate": self.oov / self.tokens,
            "zero_probability_tokens": self.zero_probability_tokens,
            "log10_prob": self.log10_prob,
        }


@dataclass(frozen=True)
class ScoredSentences:
    sentences: Sentences
    ids: Ids  # of the words, in the model's vocabulary
    # For each word and each </s>:
    prob: Floats
    matched: Orders

    @cached_property
    def log10_prob(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log10(self.prob)

    @cached_property
    def oov(self) -> Mask:
        return np.insert(self.ids == UNK_ID, np.cumsum(self.sentences.tokens.lengths), False)

    def totals(self) -> Totals:
        return Totals(
            tokens=len(self.prob),
            oov=int(np.count_nonzero(self.oov)),
            zero_probability_tokens=int(np.count_nonzero(self.prob == 0)),
            log10_prob=float(self.log10_prob.sum()),
            log10_prob_without_oov=float(self.log10_prob[~self.oov].sum()),
        )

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
                "perplexity": 10 ** (-log10_prob / tokens),
            }
        )
