"""Word and character error rates, pooled over the corpus as jiwer does."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from tallygram.command.compiling import is_enough
from tallygram.evaluation.metrics.evaluator import Scored
from tallygram.evaluation.metrics.folding import edits_signature, spaced_out, unspaced_signature
from tallygram.evaluation.metrics.pairs import Pairs, Places, TextMetric, bounds_of
from tallygram.evaluation.metrics.word_alignment import align
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Summed, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.tokens import Tokens, tokenize_by_chunk, words_in

_EDITS = ("substitutions", "deletions", "insertions")
_COUNTS = (*_EDITS, "reference_length")
# A batch this large is seldom the only one, so loading the compiled loops repays.
_COMPILED_BYTES = 1 << 20


def _declarations(rate: str) -> tuple[Metric, ...]:
    return (
        Metric(rate, "lower", "unbounded", headline=True),
        *(Metric(f"{rate}_{edit}", "lower", "count") for edit in _EDITS),
        Metric(f"{rate}_reference_length", None, "count"),
    )


def word_errors(references: pl.Series, texts: pl.Series) -> NDArray[np.int64]:
    """The fewest edits of words that turn each reference into its text."""
    words = _words(pl.concat([references, texts]), compiled=False)
    flat, lengths = words.ids.tolist(), words.lengths
    sequences = [flat[start:end] for start, end in pairwise(bounds_of(lengths).tolist())]
    pairs = sequences[: len(texts)], sequences[len(texts) :]
    return np.fromiter(map(Levenshtein.distance, *pairs), np.int64)


def _words(texts: pl.Series, compiled: bool) -> Tokens:
    return tokenize_by_chunk(texts, lambda chunks: words_in(chunks.str.normalize("NFC")), compiled)


def _edits(ref: Sequence[Hashable], pred: Sequence[Hashable]) -> tuple[int, int, int]:
    kinds = list(map(itemgetter(0), Levenshtein.editops(ref, pred).as_list()))
    return kinds.count("replace"), kinds.count("delete"), kinds.count("insert")


class ErrorRate(TextMetric):
    def signature(self) -> dict[str, str]:
        return edits_signature(self.settings)

    def _best(self, pairs: Pairs, counts: Places) -> tuple[Places, pl.DataFrame]:
        """Each example's best pair, and its statistics.

        `counts` has for each pair its edits of each kind, and its reference's length.
        """
        name, errors = self.example_score, counts[:, :3].sum(axis=1)
        best = pairs.best(-errors / np.maximum(counts[:, 3], 1e-9))
        columns = {f"{name}_{count}": counts[best, place] for place, count in enumerate(_COUNTS)}
        rates = pl.DataFrame({name: ratio(errors, counts[:, 3])[best], **columns})
        return best, rates.fill_nan(None)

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

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        return self.scored(pairs).examples

    def scored(self, pairs: Pairs) -> Scored:
        texts = spaced_out(pairs.texts, self.settings)
        compiled = is_enough(int(texts.str.len_bytes().cast(pl.Int64).sum()), _COMPILED_BYTES)
        words = _words(texts, compiled)
        pairs.refuse_huge(words.lengths, "wer", "words")
        aligned = align(words.ids.view(np.int32), words.lengths, pairs.preds, compiled)
        best, rates = self._best(
            pairs, np.column_stack([aligned.counts, words.lengths[pairs.refs]])
        )
        aligned = aligned.only(best)
        examples = rates.with_columns(
            wer_steps=aligned.steps, wer_gold=texts.gather(best), wer_pred=texts[len(pairs.refs) :]
        )
        if self.settings.missing == "drop":
            aligned = aligned.only(np.flatnonzero(~pairs.missing))
        return Scored(examples, aligned.counted_errors(words.words))


class CharacterErrorRate(ErrorRate):
    example_score = "cer"
    declarations = _declarations("cer")

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        texts = [text.strip() for text in pairs.texts.str.normalize("NFC")]
        lengths = np.fromiter(map(len, texts), np.int64)
        pairs.refuse_huge(lengths, "cer", "characters")
        edits = [_edits(texts[ref], texts[pred]) for ref, pred in enumerate(pairs.preds.tolist())]
        return self._best(pairs, np.column_stack([edits, lengths[pairs.refs]]))[1]
