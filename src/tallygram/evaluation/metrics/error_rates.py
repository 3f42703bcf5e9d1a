"""Word and character error rates, pooled over the corpus as jiwer does."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from tallygram.evaluation.metrics.folding import edits_signature, spaced_out, unspaced_signature
from tallygram.evaluation.metrics.pairs import Pairs, Places, TextMetric, bounds_of
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Summed, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.tokens import tokenize_by_chunk, words_in

_EDITS = ("substitutions", "deletions", "insertions")
_COUNTS = (*_EDITS, "reference_length")
# A batch this large is seldom the only one, so loading the compiled loops repays.
_COMPILED_BYTES = 1 << 20
# The compiled loop holds a pair's whole table of distances. RapidFuzz divides a large one.
_COMPILED_CELLS = 1_000_000


def _declarations(rate: str) -> tuple[Metric, ...]:
    return (
        Metric(rate, "lower", "unbounded", headline=True),
        *(Metric(f"{rate}_{edit}", "lower", "count") for edit in _EDITS),
        Metric(f"{rate}_reference_length", None, "count"),
    )


def word_errors(references: pl.Series, texts: pl.Series) -> NDArray[np.int64]:
    """The fewest edits of words that turn each reference into its text."""
    ids, lengths = _words(pl.concat([references, texts]), compiled=False)
    flat = ids.tolist()
    sequences = [flat[start:end] for start, end in pairwise(bounds_of(lengths).tolist())]
    pairs = sequences[: len(texts)], sequences[len(texts) :]
    return np.fromiter(map(Levenshtein.distance, *pairs), np.int64)


def _words(texts: pl.Series, compiled: bool) -> tuple[NDArray[np.int32], Places]:
    """Every text's words in a row, and how many each has."""
    words = tokenize_by_chunk(texts, lambda chunks: words_in(chunks.str.normalize("NFC")), compiled)
    return words.ids.view(np.int32), words.lengths


def _edits(ref: Sequence[Hashable], pred: Sequence[Hashable]) -> tuple[int, int, int]:
    kinds = list(map(itemgetter(0), Levenshtein.editops(ref, pred).as_list()))
    return kinds.count("replace"), kinds.count("delete"), kinds.count("insert")


class ErrorRate(TextMetric):
    def signature(self) -> dict[str, str]:
        return edits_signature(self.settings)

    @abstractmethod
    def counts(self, pairs: Pairs) -> Places:
        """For each pair: its edits of each kind, and its reference's length."""

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        name, counts = self.example_score, self.counts(pairs)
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

    def signature(self) -> dict[str, str]:
        return super().signature() | unspaced_signature(self.settings)

    def counts(self, pairs: Pairs) -> Places:
        compiled = pairs.texts.str.len_bytes().cast(pl.Int64).sum() >= _COMPILED_BYTES
        ids, lengths = _words(spaced_out(pairs.texts, self.settings), compiled)
        pairs.refuse_huge(lengths, "wer", "words")
        bounds, refs, preds = bounds_of(lengths), pairs.refs, pairs.preds
        edits = np.empty((len(refs), len(_EDITS)), np.int64)
        quick = compiled & (lengths[refs] * lengths[preds] <= _COMPILED_CELLS)
        if quick.any():
            from tallygram.evaluation.metrics.edit_kernels import edit_counts

            edits[quick] = edit_counts(ids, bounds, refs[quick], preds[quick])
        for pair in np.flatnonzero(~quick):
            ref, pred = (ids[bounds[i] : bounds[i + 1]].tolist() for i in (pair, preds[pair]))
            edits[pair] = _edits(ref, pred)
        return np.column_stack([edits, lengths[refs]])


class CharacterErrorRate(ErrorRate):
    example_score = "cer"
    declarations = _declarations("cer")

    def counts(self, pairs: Pairs) -> Places:
        texts = [text.strip() for text in pairs.texts.str.normalize("NFC")]
        lengths = np.fromiter(map(len, texts), np.int64)
        pairs.refuse_huge(lengths, "cer", "characters")
        edits = [_edits(texts[ref], texts[pred]) for ref, pred in enumerate(pairs.preds.tolist())]
        return np.column_stack([edits, lengths[pairs.refs]])
