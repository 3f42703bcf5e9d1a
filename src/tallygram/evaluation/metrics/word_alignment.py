"""Aligning predictions with their references word by word, by the fewest edits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from tallygram.evaluation.metrics.edit_kernels import trace_edits
from tallygram.evaluation.metrics.match_kernels import Ids
from tallygram.evaluation.metrics.pairs import Places, bounds_of

# The compiled loop holds a pair's whole table of distances. RapidFuzz divides a large one.
_COMPILED_CELLS = 1_000_000


@dataclass(frozen=True)
class Alignments:
    counts: Places  # for each pair: its substitutions, deletions and insertions
    steps: pl.Series  # for each pair: a letter for each step, C (correct), S, D or I
    # Every pair's errors in a row: the gold word's id and the predicted one's, or -1 for none.
    errors: Ids

    def only(self, pairs: Places) -> "Alignments":
        if np.array_equal(pairs, np.arange(len(self.counts))):
            return self
        sizes = self.counts.sum(axis=1)
        shifts = bounds_of(sizes)[pairs] - bounds_of(sizes[pairs])[:-1]
        places = np.repeat(shifts, sizes[pairs])
        places += np.arange(len(places))
        return Alignments(self.counts[pairs], self.steps.gather(pairs), self.errors[places])

    def counted_errors(self, words: pl.Series) -> pl.DataFrame:
        """A row for each distinct error, with its `gold` and `pred` words and its `count`."""
        keys, counts = np.unique(self.errors.reshape(-1).view(np.int64), return_counts=True)
        ids = keys.view(np.int32).reshape(-1, 2)
        words = pl.concat([words, pl.Series([None], dtype=pl.String)])
        gold, pred = words.gather(ids[:, 0]), words.gather(ids[:, 1])
        return pl.DataFrame({"gold": gold, "pred": pred, "count": counts})


def align(ids: Ids, lengths: Places, preds: Places, compiled: bool) -> Alignments:
    """Align each of the first texts with the one that `preds` names."""
    bounds, refs = bounds_of(lengths), np.arange(len(preds))
    quick = compiled & (lengths[refs] * lengths[preds] <= _COMPILED_CELLS)
    if not quick.any():
        return _by_rapidfuzz(ids, bounds, refs, preds)
    small = _by_kernel(ids, bounds, refs[quick], preds[quick])
    if quick.all():
        return small
    large = _by_rapidfuzz(ids, bounds, refs[~quick], preds[~quick])
    both = Alignments(
        np.concatenate([small.counts, large.counts]),
        pl.concat([small.steps, large.steps]),
        np.concatenate([small.errors, large.errors]),
    )
    return both.only(np.argsort(np.concatenate([refs[quick], refs[~quick]])))


def _by_kernel(ids: Ids, bounds: Places, refs: Places, preds: Places) -> Alignments:
    counts, letters, ends, errors = trace_edits(ids, bounds, refs, preds)
    steps = pa.LargeStringArray.from_buffers(len(refs), pa.py_buffer(ends), pa.py_buffer(letters))
    return Alignments(counts, pl.Series(steps), errors)


def _by_rapidfuzz(ids: Ids, bounds: Places, refs: Places, preds: Places) -> Alignments:
    counts, steps = [], []
    errors: list[int] = []
    for pair in zip(refs, preds, strict=True):
        ref, pred = (ids[bounds[text] : bounds[text + 1]].tolist() for text in pair)
        letters = ["C"] * len(ref)
        inserted = 0
        edits: list[Any] = Levenshtein.editops(ref, pred).as_list()
        for kind, i, j in edits:
            if kind == "replace":
                letters[i + inserted] = "S"
                errors += ref[i], pred[j]
            elif kind == "delete":
                letters[i + inserted] = "D"
                errors += ref[i], -1
            else:
                # The edits come in order, so all later letters are still C.
                letters.append("C")
                letters[i + inserted] = "I"
                errors += -1, pred[j]
                inserted += 1
        path = "".join(letters)
        steps.append(path)
        counts.append((path.count("S"), path.count("D"), inserted))
    return Alignments(
        np.array(counts, np.int64).reshape(-1, 3),
        pl.Series(steps, dtype=pl.String),
        np.array(errors, np.int32).reshape(-1, 2),
    )
