"""Mixtures: fitting their weights, gathering their tables, and flattening one into a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.lm.arpa.imported_tree import entries
from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import VOCAB_FILE, write_file
from tallygram.lm.scoring.ensemble import Ensemble, components_of, fit_weights
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.settings.making import MixSettings
from tallygram.lm.vocabulary import NO_WORD, Ids
from tallygram.store.listing import FileEntries
from tallygram.tasks.corpus.read.token_blocks import WordBlock, windows_of_blocks
from tallygram.tasks.lm.train.shuffle import Exchange, Partition, Sizes, received
from tallygram.tasks.lm.train.write_entries import EntryFile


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


@dataclass(frozen=True)
class Flattening:
    """Each part is asked for its probability of every part's n-grams."""

    ensemble: Ensemble
    folder: Path

    def exchange(self, part: int) -> Exchange:
        return Exchange(self.ensemble.components[part].model, self.folder / f"asked-{part}")


def ask_part(plan: Flattening, asked: int, work: tuple[int, tuple[int, int, int]]) -> Sizes:
    """Send one part's n-grams, of one order and partition, to be looked up in the part `asked`."""
    number, (source, order, partition) = work
    ensemble = plan.ensemble
    model = ensemble.components[source].model
    ids, _, context = model.ngrams(order, partition)
    ids = ensemble.joint_ids(source)[ids]
    ngrams = [ids]
    if model.settings["smoothing"] == "imported":
        # ARPA writes a backoff beside its context's own n-gram, which such a file may lack.
        contexts = ids[np.diff(context, prepend=-1) != 0]
        ngrams += [contexts[:, :length] for length in range(2, order)]
    windows = np.concatenate([_padded(each, ensemble.order) for each in ngrams])
    no_values = np.zeros(len(windows), np.float32)
    own = ensemble.own_windows(asked, windows)
    return plan.exchange(asked).send(number, windows, no_values, own)


def weigh_ngrams(plan: Flattening, part: int, inbox: Partition) -> list[EntryFile]:
    """Entries with the part's weighted probabilities."""
    ensemble, partition, files = plan.ensemble, inbox.start[0], list[EntryFile]()
    component = ensemble.components[part]
    lookup = Lookup(component.model, component.model.order)
    for windows, _ in received(inbox, ensemble.order):
        own = ensemble.own_windows(part, windows)
        prob = ensemble.shared_out(part, lookup.score_partition(partition, own)[0], own[:, -1])
        parts = np.full(len(prob), part, np.int32)
        rows = entries(windows, component.weight * prob, parts, ensemble.order, as_contexts=False)
        files.append(EntryFile.save(plan.folder / f"{part}-{partition}-{len(files)}.bin", rows))
    return files


def _padded(ids: Ids, width: int) -> Ids:
    return np.pad(ids, ((0, 0), (width - ids.shape[1], 0)), constant_values=NO_WORD)
