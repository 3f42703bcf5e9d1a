"""Soft cosine: a'Sb / sqrt(a'Sa b'Sb) for word counts a and b, where S says how alike words are."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from tallygram.evaluation.metrics.distances import PairValue
from tallygram.evaluation.metrics.pairs import Pairs, Places, bounds_of
from tallygram.evaluation.metrics.word_vectors import read_word_vectors
from tallygram.evaluation.metrics.words import words_hints, words_of, words_signature
from tallygram.runs.statistics.measure import Floats
from tallygram.runs.statistics.metric import Metric

# Given two lists of word ids, the similarity of every two words, from 0 to 1.
Similarity = Callable[[Places, Places], Floats]

_CELLS_AT_ONCE = 1 << 22


class SoftCosine(PairValue):
    example_score = "soft_cosine"
    declarations = (Metric("soft_cosine", "higher", "fraction", headline=True),)

    def signature(self) -> dict[str, str]:
        given = self.settings.word_vectors
        alike = f"vectors-{read_word_vectors(given).name}" if given else "levenshtein"
        power = self.settings.similarity_power
        return words_signature(self.settings) | {"similarity": f"{alike}^{power:g}"}

    def values(self, pairs: Pairs) -> Floats:
        tokens = words_of(pairs.texts, self.settings)
        pairs.refuse_huge(tokens.lengths, "soft cosine", "words")
        texts = np.split(tokens.ids.astype(np.int64), bounds_of(tokens.lengths)[1:-1])
        of_pair = partial(self._of_pair, self._similarity(tokens.words))
        return np.array(
            [of_pair(texts[r], texts[p]) for r, p in zip(pairs.refs, pairs.preds, strict=True)]
        )

    def hints(self, sample: pl.Series) -> Iterator[str]:
        yield from words_hints(sample, self.settings)
        if given := self.settings.word_vectors:
            tokens = words_of(sample, self.settings)
            known = (
                np.count_nonzero(read_word_vectors(given).of(tokens.words), axis=1)[tokens.ids] > 0
            )
            if known.sum() < 0.9 * len(known):
                yield (
                    f"{1 - known.mean():.0%} of the words have no vector, and match only "
                    "themselves; check that the vectors are for this language"
                )

    def _of_pair(self, similarity: Similarity, first: Places, second: Places) -> float:
        if not (len(first) and len(second)):
            return 0.0
        words, places = np.unique(np.concatenate([first, second]), return_inverse=True)
        sides = np.split(places, [len(first)])
        counts = np.stack([np.bincount(side, minlength=len(words)) for side in sides])
        products = np.zeros((2, 2))
        for start in range(0, len(words), step := max(_CELLS_AT_ONCE // len(words), 1)):
            alike = similarity(words[start : start + step], words) ** self.settings.similarity_power
            np.fill_diagonal(alike[:, start:], 1)
            products += counts[:, start : start + step] @ alike @ counts.T
        # S need not be positive definite, so the quotient can pass 1.
        return min(float(products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])), 1.0)

    def _similarity(self, words: pl.Series) -> Similarity:
        if given := self.settings.word_vectors:
            vectors = read_word_vectors(given).of(words)
            return lambda rows, columns: (vectors[rows] @ vectors[columns].T).clip(0, 1)
        spelled = words.to_numpy()
        compare = partial(cdist, scorer=Levenshtein.normalized_similarity, dtype=np.float64)
        return lambda rows, columns: np.asarray(compare(spelled[rows], spelled[columns]))
