"""Exact match and distances in characters. Each example takes its nearest reference."""

from abc import abstractmethod

import numpy as np
import polars as pl
from rapidfuzz.distance import Hamming, Levenshtein
from rapidfuzz.process import cpdist

from tallygram.evaluation.metrics.folding import edits_signature
from tallygram.evaluation.metrics.pairs import Pairs, TextMetric
from tallygram.runs.statistics.measure import Floats, Measure, means
from tallygram.runs.statistics.metric import Metric


class PairValue(TextMetric):
    """A metric that is the mean of one value for each example."""

    @abstractmethod
    def values(self, pairs: Pairs) -> Floats:
        """A value for each pair."""

    def signature(self) -> dict[str, str]:
        return edits_signature(self.settings)

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        values = self.values(pairs.rewritten(lambda texts: texts.str.normalize("NFC")))
        merits = -values if self.declarations[0].direction == "lower" else values
        best = pairs.best(merits)
        return pl.DataFrame({self.example_score: values[best]})

    def measure(self) -> Measure:
        return means({self.example_score: pl.col(self.example_score)})


class ExactMatch(PairValue):
    example_score = "exact_match"
    declarations = (Metric("exact_match", "higher", "fraction", headline=True),)

    def values(self, pairs: Pairs) -> Floats:
        same = pairs.texts.gather(pairs.refs) == pairs.texts.gather(pairs.preds)
        return same.to_numpy().astype(np.float64)

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        """A missing prediction is wrong, even where the reference is empty."""
        return super().statistics(pairs).with_columns(pl.all() * pl.Series(~pairs.missing))


class LevenshteinDistance(PairValue):
    example_score = "levenshtein"
    declarations = (Metric("levenshtein", "lower", "unbounded", headline=True),)

    def values(self, pairs: Pairs) -> Floats:
        lengths = pairs.texts.str.len_chars().to_numpy().astype(np.int64)
        pairs.refuse_huge(lengths, "levenshtein", "characters")
        refs, preds = pairs.texts_of(pairs.refs), pairs.texts_of(pairs.preds)
        return np.asarray(cpdist(refs, preds, scorer=Levenshtein.distance), np.float64)


class HammingDistance(PairValue):
    example_score = "hamming"
    declarations = (Metric("hamming", "lower", "unbounded", headline=True),)

    def signature(self) -> dict[str, str]:
        return super().signature() | {"hamming": "padded"}

    def values(self, pairs: Pairs) -> Floats:
        """Each place past the end of the shorter text counts as a difference."""
        refs, preds = pairs.texts_of(pairs.refs), pairs.texts_of(pairs.preds)
        distances = cpdist(refs, preds, scorer=Hamming.distance, scorer_kwargs={"pad": True})
        return np.asarray(distances, np.float64)
