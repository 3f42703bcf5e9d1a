"""SQuAD's exact match and F1 (Rajpurkar et al., 2016), with version 2's empty answers."""

import re
import string
from collections import Counter

import numpy as np
import polars as pl

from tallygram.evaluation.metrics.folding import spaced_out, unspaced_signature
from tallygram.evaluation.metrics.pairs import AsGiven, Pairs
from tallygram.runs.statistics.measure import Measure, means
from tallygram.runs.statistics.metric import Metric
from tallygram.text.scripts import UNSPACED_CHARACTER

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
# Python's word boundaries define the metric, and those of Polars differ beside a combining mark.
_ARTICLE = re.compile(r"\b(?:an?|the)\b")


class Squad(AsGiven):
    example_score = "squad_f1"
    declarations = (
        Metric("squad_em", "higher", "fraction", headline=True),
        Metric("squad_f1", "higher", "fraction", headline=True),
    )

    def signature(self) -> dict[str, str]:
        return super().signature() | {"squad": "v2"} | unspaced_signature(self.settings)

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        texts = self.texts(pairs)
        if self.settings.unspaced == "split":
            # These scripts have their own punctuation, which the rule for ASCII would miss.
            bare = texts.str.replace_all(r"\p{P}", "")
            texts = bare.zip_with(texts.str.contains(UNSPACED_CHARACTER), texts)
        words = [answer_words(text) for text in spaced_out(texts, self.settings)]
        sides = [(words[ref], words[pred]) for ref, pred in enumerate(pairs.preds.tolist())]
        scores = np.array([(ref == pred, _f1(ref, pred)) for ref, pred in sides], np.float64)
        # A gold answer without words marks a question as unanswerable only if it has no other.
        has_words = np.array([bool(ref) for ref, _ in sides])
        answerable = np.logical_or.reduceat(has_words, pairs.first_refs[:-1])
        scores[~has_words & answerable[pairs.example_of_pair]] = 0
        best = np.maximum.reduceat(scores, pairs.first_refs[:-1])
        # A missing prediction is not a system's way of saying that there is no answer.
        best[pairs.missing] = 0
        return pl.DataFrame({"squad_em": best[:, 0], "squad_f1": best[:, 1]})

    def measure(self) -> Measure:
        return means({metric.name: pl.col(metric.name) for metric in self.declarations})


def answer_words(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(ref: list[str], pred: list[str]) -> float:
    if ref == pred:
        return 1.0
    return 2 * (Counter(ref) & Counter(pred)).total() / (len(ref) + len(pred))
