"""Tuning the δ of add-δ."""

from collections.abc import Sequence

from tallygram.lm import delta_tuning
from tallygram.lm.stored import StoredModel
from tallygram.tasks.pieces import Piece, windows_of_pieces


def tune_delta(unsmoothed: StoredModel, held_out: Sequence[Sequence[Piece]] | None) -> float:
    if held_out is None:
        observations = delta_tuning.left_out_in_turn(unsmoothed)
    else:
        words = unsmoothed.vocabulary.lazy()
        batches = (windows_of_pieces(pieces, words, unsmoothed.order) for pieces in held_out)
        observations = delta_tuning.held_out(unsmoothed, batches)
    return delta_tuning.best_delta(observations, unsmoothed.method.outcomes)
