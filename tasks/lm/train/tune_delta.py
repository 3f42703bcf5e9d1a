"""Tuning the δ of add-δ."""

from collections.abc import Sequence

from tallygram.lm.smoothing import delta_tuning
from tallygram.lm.stored_model import StoredModel
from tallygram.tasks.corpus.read.token_blocks import WordBlock, windows_of_blocks


def tune_delta(unsmoothed: StoredModel, held_out: Sequence[Sequence[WordBlock]]) -> float:
    if not held_out:
        observations = delta_tuning.left_out_in_turn(unsmoothed)
    else:
        words = unsmoothed.vocabulary.lazy()
        batches = (windows_of_blocks(blocks, words, unsmoothed.order) for blocks in held_out)
        observations = delta_tuning.held_out(unsmoothed, batches)
    return delta_tuning.best_delta(observations, unsmoothed.method.outcomes)
