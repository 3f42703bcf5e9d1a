"""Word and character error rates, pooled over the corpus as jiwer does."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from tallygram.metrics.folding import edits_signature
from tallygram.metrics.measure import Figures, Floats, Measure, Summed, ratio
from tallygram.metrics.metric import Metric
from tallygram.metrics.pairs import Pairs, TextMetric, bounds_of
from tallygram.text.scripts import UNSPACED_CHARACTER
from tallygram.text.tokens import split_words

_EDITS = {"substitutions": "replace", "deletions": "delete", "insertions": "insert"}
_COUNTS = (*_EDITS, "reference_length")


def _declarations(rate: str) -> tuple[Metric, ...]:
    return (
        Metric(rate, "lower", "unbounded", headline=True),
        *(Metric(f"{rate}_{edit}", "lower", "count") for edit in _EDITS),
        Metric(f"{rate}_reference_length", None, "count"),
    )


def word_errors(references: pl.Series, texts: pl.Series) -> NDArray[np.int64]:
    """The fewest edits of words that turn each reference into its text."""
    sequences = _word_sequences(pl.concat([references, texts]).str.normalize("NFC"))
    pairs = sequences[: len(texts)], sequences[len(texts) :]
    return np.fromiter(map(Levenshtein.distance, *pairs), np.int64)


def _word_sequences(texts: pl.Series) -> list[list[int]]:
    words = split_words(texts)
    ids = words.ids.tolist()
    return [ids[start:end] for start, end in pairwise(bounds_of(words.lengths).tolist())]


class ErrorRate(TextMetric):
    unit: str

    def signature(self) -> dict[str, str]:
        return edits_signature(self.settings)

    @abstractmethod
    def sequences(self, texts: pl.Series) -> Sequence[Sequence[Hashable]]: ...

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        name = self.example_score
        sequences = self.sequences(pairs.texts.str.normalize("NFC"))
        lengths = np.fromiter(map(len, sequences), np.int64)
        pairs.refuse_huge(lengths, name, self.unit)
        rows = []
        for ref, pred in enumerate(pairs.preds.tolist()):
            script = Levenshtein.editops(sequences[ref], sequences[pred]).as_list()
            kinds = list(map(itemgetter(0), script))
            rows.append([*map(kinds.count, _EDITS.values()), len(sequences[ref])])
        counts = np.array(rows, np.int64)
        errors = counts[:, :3].sum(axis=1)
        best = pairs.best(-errors / np.maximum(counts[:, 3], 1e-9))
        columns = {f"{name}_{count}": counts[best, place] for place, count in enumerate(_COUNTS)}
        return pl.DataFrame({name: ratio(errors, counts[:, 3])[best], **columns}).fill_nan(None)

    def measure(self) -> Measure:
        name = self.example_score
        columns = [f"{name}_{count}" for count in _COUNTS]

        def formula(sums: Mapping[str, Floats]) -> Figures:
            *edits, length = (sums[column] for column in columns)
            return {name: ratio(np.sum(edits, axis=0), length), **sums}

        return Summed({column: pl.col(column) for column in columns}, formula, frozenset(columns))


class WordErrorRate(ErrorRate):
    example_score = "wer"
    declarations = _declarations("wer")
    unit = "words"

    def sequences(self, texts: pl.Series) -> Sequence[Sequence[Hashable]]:
        return _word_sequences(texts)

    def hints(self, sample: pl.Series) -> Iterator[str]:
        if 4 * sample.str.count_matches(UNSPACED_CHARACTER).sum() > sample.str.len_chars().sum():
            yield "this script has no spaces, so WER takes whole clauses as words; use cer"


class CharacterErrorRate(ErrorRate):
    example_score = "cer"
    declarations = _declarations("cer")
    unit = "characters"

    def sequences(self, texts: pl.Series) -> Sequence[Sequence[Hashable]]:
        return [text.strip() for text in texts]
