"""Checking that a model's distributions sum to 1."""

import numpy as np

from tallygram.command.errors import InputError
from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import contexts_file, ngrams_file, word_columns
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, NO_WORD


def check_sums(model: StoredModel, partition: int) -> tuple[int, float]:
    """How many contexts were checked, and the greatest error.

    The unseen words get the backoff weight times what the shorter context leaves them, which is
    1 less what it gives the seen ones, since that context is checked too.
    """
    # ARPA files are often written with 4 decimals; our own tables hold 7 digits.
    tolerance = 1e-5 if model.has_counts else 1e-3
    lookup = Lookup(model, kept_layers=model.order)
    contexts, worst = 0, 0.0
    for order in range(1, model.order + 1):
        if not model.layout.holds(partition, order):
            continue
        words = word_columns(order)
        rows = model.read(ngrams_file(order, partition), [*words, "prob", "context"])
        weights = lookup.layer(order, partition).weights if order > 1 else _unlisted_word(model)
        context = rows["context"].to_numpy()
        if model.method.backs_off and order > 1:
            shorter = np.full((rows.height, model.order), NO_WORD, np.int32)
            shorter[:, 1 - order :] = rows.select(words[1:]).to_numpy()
            lower, _ = lookup.score_partition(partition, shorter)
            unseen = 1 - np.bincount(context, lower, len(weights))
        else:
            unseen = model.method.outcomes - np.bincount(context, minlength=len(weights))
            unseen += order == 1  # <s> has a row, and is no outcome
        sums = np.bincount(context, rows["prob"].to_numpy(), len(weights)) + weights * unseen
        errors = np.abs(sums - 1)
        wrong = ~(errors <= tolerance * (1 + weights))
        if wrong.any():
            row, file = int(wrong.argmax()), contexts_file(order, partition)
            ids = model.read(file, words[:-1]).row(row) if order > 1 else ()
            spelled = " ".join(model.vocabulary["word"][id] for id in ids)
            raise InputError(
                f"{model.listing.folder / ngrams_file(order, partition)}: the probabilities after "
                f"{spelled!r} sum to {sums[row]:.6g}, not 1; its perplexities do not compare with "
                "those of a proper model"
            )
        contexts, worst = contexts + len(weights), max(worst, float(errors.max(initial=0)))
    return contexts, worst


def _unlisted_word(model: StoredModel) -> Floats:
    """The unigram probability of each word that only --vocab-size counts."""
    if "vocab_size" not in model.settings:
        return np.zeros(1)
    counts = model.vocabulary["count"]
    return model.method.unseen(np.array([counts.sum() - counts[BOS_ID]], np.float64))
