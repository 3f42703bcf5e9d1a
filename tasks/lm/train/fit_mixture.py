"""Fitting a mixture's weights, and gathering its models' tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import VOCAB_FILE, write_file
from tallygram.lm.scoring.ensemble import Ensemble, components_of, fit_weights
from tallygram.lm.settings.making import MixSettings
from tallygram.store.listing import FileEntries
from tallygram.tasks.corpus.read.token_blocks import WordBlock, windows_of_blocks


def weighted_models(settings: MixSettings) -> Ensemble:
    shares = settings.weights or [1.0] * len(settings.models)
    parts = []
    for folder, share in zip(settings.models, shares, strict=True):
        for each in components_of(folder):
            parts.append(replace(each, weight=each.weight * share / sum(shares)))
    ensemble = Ensemble(parts)
    if not ensemble.normalized:
        raise InputError("stupid-backoff gives scores, not probabilities, so it cannot be mixed")
    return ensemble


def reweighted(ensemble: Ensemble, weights: Floats) -> Ensemble:
    pairs = zip(ensemble.components, weights.tolist(), strict=True)
    return Ensemble([replace(component, weight=weight) for component, weight in pairs])


def fit_mixture(ensemble: Ensemble, batches: Sequence[Sequence[WordBlock]]) -> Floats:
    words = ensemble.vocabulary.lazy()
    windows = (windows_of_blocks(blocks, words, ensemble.order) for blocks in batches)
    return fit_weights(np.hstack([ensemble.component_scores(batch)[0] for batch in windows]))


def gather_tables(ensemble: Ensemble, tables: Path) -> FileEntries:
    """Link the models' files into a mixture, so that it can be moved and outlives them."""
    files: FileEntries = {}
    for number, component in enumerate(ensemble.components):
        listing = component.model.listing
        listing.verify()
        listing.link_into(tables / str(number))
        files |= {f"{number}/{name}": entry for name, entry in listing.entries.items()}
    vocabulary = ensemble.vocabulary.select("id", "word", count=pl.lit(None, pl.Int64))
    weights = pl.DataFrame([{"model": c.name, "weight": c.weight} for c in ensemble.components])
    files |= write_file(tables, VOCAB_FILE, vocabulary.to_arrow())
    return files | write_file(tables, "components.parquet", weights.to_arrow())


def mixture_facts(ensemble: Ensemble) -> dict[str, Any]:
    shares = zip(ensemble.components, ensemble.unknown_shares, strict=True)
    warnings = [
        f"the vocabularies differ, and {part.name} has counted <unk>, so the words that it lacks "
        "share that probability evenly; train the models with the same --vocab to avoid this"
        for part, share in shares
        if share != 1
    ]
    return {
        "settings": {"order": ensemble.order, "smoothing": "mixture", **ensemble.tokenizer.spec},
        "counts": "absent",
        "unknown_mapping": None,
        "warnings": warnings,
        "components": [
            {"name": each.name, "weight": each.weight, "model": each.model.manifest | {"files": {}}}
            for each in ensemble.components
        ],
    }
