"""Pruning a model: find each n-gram's loss, choose a threshold, and write what remains."""

import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.command.urls import as_named
from tallygram.flows.lm.stages.uncounted import (
    as_one_model,
    delivered,
    flattened,
    flattening_warnings,
    with_fitted_backoffs,
    write_model,
)
from tallygram.lm.output.folder import model_outcome
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.settings.making import PruneSettings
from tallygram.lm.smoothing.backoffs import require_backoff
from tallygram.lm.smoothing.entropy_pruning import LEVELS, threshold_for
from tallygram.lm.stored_model import StoredModel
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import drafting
from tallygram.tasks.lm.train.in_place import refuse_in_place
from tallygram.tasks.lm.train.prune_ngrams import (
    Histogram,
    MissingContext,
    Pruning,
    Work,
    find_losses,
    keep_ngrams,
    raise_losses,
)
from tallygram.tasks.lm.train.publish_model import publish
from tallygram.tasks.lm.train.shuffle import Partition, Sizes
from tallygram.tasks.lm.train.write_entries import Uncounted


def prune(settings: PruneSettings, runner: Runner) -> Outcome:
    ensemble = Ensemble.open(settings.model)
    refuse_in_place(settings.output, [settings.model])
    _refuse_impossible(settings, ensemble)
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        whole = as_one_model(ensemble, scratch, runner)
        require_backoff(whole, "cannot prune")
        try:
            model = _pruned(settings, whole, draft.tables, scratch / "first", runner)
        except MissingContext:
            whole = flattened(ensemble, scratch / "completed", runner)
            model = _pruned(settings, whole, draft.tables, scratch / "second", runner)
        source = {"name": as_named(settings.model), "ngrams": whole.manifest["ngrams"]}
        warnings = flattening_warnings(ensemble) + _warnings(settings, whole, model)
        facts = {"inputs": [source], "warnings": warnings}
        manifest = publish(draft, model.manifest | facts, model.listing.entries)
    outcome = model_outcome(settings.output, manifest)
    kept = f"Kept {sum(manifest['ngrams']):,} of {sum(source['ngrams']):,} n-grams"
    outcome.notes.insert(0, kept)
    return outcome


def _pruned(
    settings: PruneSettings, whole: StoredModel, tables: Path, scratch: Path, runner: Runner
) -> StoredModel:
    plan = Pruning(whole.cut_to(settings.order or whole.order), scratch)
    model, threshold = plan.model, settings.threshold or 0.0
    orders, words = range(2, model.order + 1), model.vocabulary["word"]
    room = settings.max_ngrams - len(words) if settings.max_ngrams else None
    if threshold or room is not None:
        counts = _sweep(plan, "up", orders, partial(find_losses, plan), runner)
        least = threshold if room is None else threshold_for(counts, room)
        counts = _sweep(plan, "down", orders[::-1], partial(raise_losses, plan, least), runner)
        threshold = threshold if room is None else max(least, threshold_for(counts, room))
    work = [(order, partition) for order in orders for partition in model.partitions_with(order)]
    entries = runner.map("keep", partial(keep_ngrams, plan, threshold), work)
    kept = Uncounted(model.order, words, Lookup(model).unigrams, model.tokenizer, "pruned")
    pruned = with_fitted_backoffs(write_model(kept, entries, tables, scratch, runner), runner)
    pruned.manifest["settings"]["threshold"] = threshold
    return pruned


def _sweep(
    plan: Pruning,
    way: str,
    orders: Iterable[int],
    task: Callable[[int, Work], tuple[Sizes, Histogram]],
    runner: Runner,
) -> NDArray[np.int64]:
    """Run `task` on each order, with what the one before sent. Counts the losses by level."""
    counts, earlier = np.zeros(LEVELS, np.int64), None
    inboxes: dict[int, Partition] = {}
    for order in orders:
        partitions = plan.model.partitions_with(order)
        work = [(number, own, inboxes.get(own)) for number, own in enumerate(partitions)]
        results = runner.map(f"{way} {order}-grams", partial(task, order), work)
        for _, (levels, times) in results:
            counts[levels] += times
        if earlier:
            shutil.rmtree(earlier.folder, ignore_errors=True)
        earlier, sizes = plan.exchange(way, order), [sizes for sizes, _ in results if sizes]
        inboxes = {box.start[0]: box for box in delivered(earlier, sizes, runner)} if sizes else {}
    return counts


def _refuse_impossible(settings: PruneSettings, ensemble: Ensemble) -> None:
    if settings.order and settings.order > ensemble.order:
        raise InputError(f"--order can only be lowered, and the model's is {ensemble.order}")
    words = ensemble.vocabulary.height
    if settings.max_ngrams and settings.max_ngrams < words:
        raise InputError(
            f"--max-ngrams counts the model's {words:,} words too, and pruning keeps them all; "
            "give at least that many, or begin from models trained with --max-vocab"
        )


def _warnings(settings: PruneSettings, whole: StoredModel, pruned: StoredModel) -> list[str]:
    if pruned.order < whole.order and whole.settings["smoothing"] == "kneser-ney":
        return [
            "Kneser-Ney's lower orders are made for backing off to, and are a poor model alone; "
            f"`tallygram smooth --order {settings.order}` makes a better one from complete counts"
        ]
    return ["nothing was pruned"] if pruned.manifest["ngrams"] == whole.manifest["ngrams"] else []
