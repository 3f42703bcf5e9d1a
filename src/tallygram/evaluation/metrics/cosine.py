"""The cosine of two texts' word counts; 0 if either has no words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tallygram.evaluation.metrics.distances import PairValue
from tallygram.evaluation.metrics.pairs import Pairs
from tallygram.evaluation.metrics.words import words_hints, words_of, words_signature
from tallygram.runs.statistics.measure import Floats, ratio
from tallygram.runs.statistics.metric import Metric


class Cosine(PairValue):
    example_score = "cosine"
    declarations = (Metric("cosine", "higher", "fraction", headline=True),)

    def signature(self) -> dict[str, str]:
        return words_signature(self.settings)

    def values(self, pairs: Pairs) -> Floats:
        tokens = words_of(pairs.texts, self.settings)
        texts = np.repeat(np.arange(len(tokens.lengths)), tokens.lengths)
        bags = pl.DataFrame({"text": texts, "word": tokens.ids}).group_by("text", "word").len("n")
        bags = bags.cast({"n": pl.Float64})
        squares = np.bincount(bags["text"], bags["n"] ** 2, len(tokens.lengths))
        shared = (
            pl.DataFrame({"text": pairs.refs, "pred": pairs.preds})
            .join(bags, on="text")
            .join(bags, left_on=["pred", "word"], right_on=["text", "word"])
        )
        products = np.bincount(shared["text"], shared["n"] * shared["n_right"], len(pairs.refs))
        return ratio(products, np.sqrt(squares[pairs.refs] * squares[pairs.preds]), 0)

    def hints(self, sample: pl.Series) -> Iterator[str]:
        return words_hints(sample, self.settings)
