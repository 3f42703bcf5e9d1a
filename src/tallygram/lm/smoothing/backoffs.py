"""What a context leaves for its unseen words, from which its backoff weight follows."""

import numpy as np

from tallygram.command.errors import InputError
from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import Ids

# Rounding can leave a context less than nothing.
_LEAST_MASS = 1e-10


def require_backoff(model: StoredModel, problem: str, other_way: str = "") -> None:
    if not (model.method.backs_off and model.method.normalized):
        reason = (
            "does not back off" if model.method.normalized else "gives scores, not probabilities"
        )
        raise InputError(
            f"{problem} {model.settings['smoothing']}, which {reason}; {other_way}"
            "first run `tallygram smooth` with another method"
        )


def shorter_probs(model: StoredModel, partition: int, ids: Ids) -> Floats:
    """For each n-gram hw of a partition, P(w | h'), where h' is h without its first word."""
    shorter = Lookup(model.cut_to(ids.shape[1] - 1))
    return shorter.score_partition(partition, np.ascontiguousarray(ids[:, 1:]))[0]


def unseen_mass(context: Ids, prob: Floats, contexts: int = 0) -> Floats:
    """For each context, 1 less these probabilities of the words stored after it."""
    return np.maximum(1 - np.bincount(context, prob, contexts), _LEAST_MASS)
