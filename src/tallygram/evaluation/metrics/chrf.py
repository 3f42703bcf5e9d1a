"""chrF (Popović, 2015) and chrF++, with sacreBLEU's defaults: 6-grams of characters, β = 2."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.evaluation.metrics import match_kernels as kernels
from tallygram.evaluation.metrics.pairs import AsGiven, Pairs, Places, bounds_of
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Summed, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.scripts import PYTHON_SPACE
from tallygram.text.tokens import code_points, tokenize_by_chunk, words_in

_CHARACTER_ORDERS = 6
_BETA = 2
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])


class Chrf(AsGiven):
    example_score = "chrf"
    declarations = (Metric("chrf", "higher", "0-100", headline=True),)
    word_orders = 0

    def signature(self) -> dict[str, str]:
        case = ",lower-case" if self.lowers_case else ""
        return super().signature() | {"chrf": f"6-grams,beta-2,no-spaces{case}"}

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        counts = np.concatenate([*self._counts(pairs)], axis=1)
        scores = _f_score(counts)
        best = pairs.best(scores)
        flat = counts[best].reshape(len(best), -1).astype(np.int32)
        name = self.example_score
        return pl.DataFrame({name: scores[best], f"{name}_counts": pl.Series(flat).arr.to_list()})

    def measure(self) -> Measure:
        name, width = self.example_score, 3 * (_CHARACTER_ORDERS + self.word_orders)

        def formula(sums: Mapping[str, Floats]) -> Figures:
            return {name: _f_score(np.stack([*sums.values()], axis=1).reshape(-1, width // 3, 3))}

        counts = pl.col(f"{name}_counts")
        return Summed({f"s{i}": counts.list.get(i) for i in range(width)}, formula)

    def _counts(self, pairs: Pairs) -> Iterator[Places]:
        texts = self.texts(pairs)
        characters, lengths = code_points(texts)
        spaces = _IS_SPACE.take(characters, mode="clip")
        bounds = bounds_of(lengths)
        bounds -= np.searchsorted(np.flatnonzero(spaces), bounds)
        yield _ngram_counts(pairs, characters[~spaces], bounds, _CHARACTER_ORDERS)
        if self.word_orders:
            words = tokenize_by_chunk(texts, _words_and_punctuation, compiled=True)
            ids = words.ids.astype(np.int32)
            yield _ngram_counts(pairs, ids, bounds_of(words.lengths), self.word_orders)


class ChrfPlusPlus(Chrf):
    example_score = "chrf++"
    declarations = (Metric("chrf++", "higher", "0-100", headline=True),)
    word_orders = 2


def _ngram_counts(pairs: Pairs, ids: NDArray[np.int32], bounds: Places, orders: int) -> Places:
    """By pair and order: n-grams in the prediction, in the reference, and in both."""
    matches = kernels.clipped_matches(ids, bounds, pairs.preds, pairs.refs, pairs.refs + 1, orders)
    sizes = np.maximum(np.diff(bounds)[:, None] - np.arange(orders), 0)
    # An order that the reference is too short for does not count against the prediction.
    predicted = np.where(sizes[pairs.refs] > 0, sizes[pairs.preds], 0)
    return np.stack([predicted, sizes[pairs.refs], matches], axis=2)


def _f_score(counts: Floats | Places) -> Floats:
    predicted, wanted, matches = counts.transpose(2, 0, 1)
    orders = np.count_nonzero((predicted > 0) & (wanted > 0), axis=1)
    p, r = (ratio(ratio(matches, side, 0).sum(axis=1), orders, 0) for side in (predicted, wanted))
    return 100 * ratio((1 + _BETA**2) * p * r, _BETA**2 * p + r, 0)


def _words_and_punctuation(chunks: pl.Series) -> pl.Series:
    """Split one ASCII punctuation mark off each word: its last character, or else its first."""
    part = f"[^{PYTHON_SPACE}]"
    edge = rf"^({part}+)([[:punct:]])$|^([[:punct:]])({part}+)$"
    apart = pl.element().str.replace(edge, "${1}${3} ${2}${4}")
    return words_in(words_in(chunks).list.eval(apart).list.join(" "))
