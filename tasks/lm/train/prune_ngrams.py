"""Pruning by relative entropy, a partition at a time.

Going up the orders, each n-gram sends its joint probability to where it is a context, which gives
every n-gram's *loss*. Going down, each raises the losses of the two shorter n-grams in it to its
own. So any threshold keeps those too, as ARPA needs the first and KenLM's tables expect the second.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tallygram.lm.arpa.imported_tree import entries
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.smoothing.backoffs import shorter_probs
from tallygram.lm.smoothing.entropy_pruning import histogram, losses
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, EOS_ID
from tallygram.store.arrays import load_array, save_arrays
from tallygram.tasks.lm.train.shuffle import Exchange, Partition, Sizes, received
from tallygram.tasks.lm.train.write_entries import EntryFile

# The sender's number, its partition, and what was sent to it.
Work = tuple[int, int, Partition | None]
Histogram = tuple[NDArray[np.int32], NDArray[np.int64]]


class MissingContext(Exception):
    """The first words of a stored n-gram are no stored n-gram."""


@dataclass(frozen=True)
class Pruning:
    model: StoredModel
    folder: Path

    def exchange(self, way: str, order: int) -> Exchange:
        """Of what is sent `up` or `down` from this order."""
        return Exchange(self.model, self.folder / f"{way}-{order}")

    def losses_file(self, way: str, order: int, partition: int) -> Path:
        return self.folder / "losses" / f"{way}-{order}-{partition}.bin"


def find_losses(plan: Pruning, order: int, work: Work) -> tuple[Sizes, Histogram]:
    model, (number, partition, inbox) = plan.model, work
    ids, stored, context = model.ngrams(order, partition)
    prob = stored.astype(np.float64)
    if inbox is None:
        prob_of_history = Lookup(model).unigrams
        prob_of_history[BOS_ID] = prob_of_history[EOS_ID]  # a sentence begins where one ends
        history = prob_of_history[ids[:, 0]]
    else:
        logs = np.full(context.max(initial=-1) + 1, np.nan)
        for contexts, sent in received(inbox, model.order):
            rows, _ = Lookup(model).context_rows(partition, contexts)
            found = (rows >= 0) & (rows < len(logs))
            logs[rows[found]] = sent[found]
        history = np.exp(logs)[context]
        if np.isnan(history).any():
            raise MissingContext
    own = losses(history, prob, shorter_probs(model, partition, ids), context)
    save_arrays(plan.losses_file("up", order, partition), [own])
    if order == model.order:
        return [], histogram(own)
    with np.errstate(divide="ignore"):
        joint = np.log(history * prob).astype(np.float32)
    return plan.exchange("up", order).send_as_contexts(number, ids, joint), histogram(own)


def raise_losses(plan: Pruning, least: float, order: int, work: Work) -> tuple[Sizes, Histogram]:
    """Raise losses to those of the longer n-grams, but for those under `least`, which will go."""
    model, (number, partition, inbox) = plan.model, work
    own = load_array(plan.losses_file("up", order, partition), 0)
    if inbox:
        for ngrams, sent in received(inbox, model.order):
            rows = Lookup(model).ngram_rows(partition, ngrams)
            np.maximum.at(own, rows[rows >= 0], sent[rows >= 0])
    save_arrays(plan.losses_file("down", order, partition), [own])
    if order == 2:
        return [], histogram(own)
    kept = own >= least
    ids = model.ngrams(order, partition)[0][kept]
    inner = np.concatenate([ids[:, :-1], ids[:, 1:]])
    sizes = plan.exchange("down", order).send(number, inner, np.tile(own[kept], 2), inner)
    return sizes, histogram(own)


def keep_ngrams(plan: Pruning, threshold: float, work: tuple[int, int]) -> EntryFile:
    order, partition = work
    ids, prob, _ = plan.model.ngrams(order, partition)
    kept = load_array(plan.losses_file("down", *work), 0) >= threshold if threshold else slice(None)
    values = prob[kept].astype(np.float64)
    rows = entries(ids[kept], values, np.zeros(len(values), np.int32), plan.model.order, False)
    return EntryFile.save(plan.folder / "kept" / f"{order}-{partition}.bin", rows)
