"""Making a linear mixture of models: put them on one vocabulary, weigh them, and gather them."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.corpus.stages.corpus import block_batches, read_corpus
from tallygram.flows.lm.stages.uncounted import with_fitted_backoffs
from tallygram.lm.output.folder import model_outcome
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.settings.making import MixSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import drafting
from tallygram.tasks.lm.train.in_place import refuse_in_place
from tallygram.tasks.lm.train.mixtures import (
    fit_mixture,
    gather_tables,
    mixture_facts,
    reweighted,
    weighted_models,
)
from tallygram.tasks.lm.train.publish_model import publish
from tallygram.tasks.lm.train.widen_vocabulary import can_widen, widen_partition, widen_unigrams


def mix(settings: MixSettings, runner: Runner) -> Outcome:
    ensemble = weighted_models(settings)
    refuse_in_place(settings.output, settings.models)
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        ensemble = _on_one_vocabulary(ensemble, scratch, runner)
        facts: dict[str, Any] = {"inputs": [], "read": {}}
        if settings.held_out:
            corpus = read_corpus(settings.held_out, settings, ensemble.tokenizer, scratch, runner)
            facts = {"inputs": corpus.fingerprints, "read": corpus.read}
            batches = [blocks for _, blocks in block_batches(corpus.blocks, ensemble.order)]
            ensemble = reweighted(ensemble, runner.call("fit", fit_mixture, ensemble, batches))
        files = runner.call("gather", gather_tables, ensemble, draft.tables)
        manifest = publish(draft, facts | mixture_facts(ensemble), files)
    return model_outcome(settings.output, manifest)


def _on_one_vocabulary(ensemble: Ensemble, scratch: Path, runner: Runner) -> Ensemble:
    words, parts = ensemble.vocabulary["word"], []
    for number, part in enumerate(ensemble.components):
        new = words.filter(~words.is_in(part.model.vocabulary["word"].implode()))
        if len(new) and can_widen(part.model):
            part = replace(part, model=_widened(part.model, new, scratch / str(number), runner))
        parts.append(part)
    return Ensemble(parts)


def _widened(model: StoredModel, words: pl.Series, tables: Path, runner: Runner) -> StoredModel:
    wide = runner.call("widen", widen_unigrams, model, words, tables)
    work = [(n, own) for n in range(2, model.order + 1) for own in model.partitions_with(n)]
    results = runner.map("widen", partial(widen_partition, model, wide), work)
    wide = wide.with_files({name: file for files, _ in results for name, file in files.items()})
    return wide if all(holds for _, holds in results) else with_fitted_backoffs(wide, runner)
