"""Training: tokenize, shuffle, count, smooth, publish."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tallygram.config.models import TrainSettings
from tallygram.flows.corpus import piece_batches, read_corpus
from tallygram.flows.info import model_outcome
from tallygram.flows.material import Material, fixed_vocabulary, gather_material
from tallygram.flows.outcome import Outcome
from tallygram.flows.runner import Runner
from tallygram.flows.shuffling import divide_crowded
from tallygram.lm import delta_tuning
from tallygram.lm.partitions import Layout
from tallygram.lm.smoothing import METHODS
from tallygram.lm.smoothing.method import Discounts
from tallygram.lm.stored import StoredModel
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import drafting
from tallygram.store.listing import FileEntries, Listing
from tallygram.tasks.count import Counts, CountsOfCounts, count_partition
from tallygram.tasks.publish_model import publish, table_facts
from tallygram.tasks.shuffle import partitions_in, shuffle_pieces
from tallygram.tasks.smooth import Smoothing, smooth_partition, smooth_shared_contexts
from tallygram.tasks.tune_delta import tune_delta
from tallygram.tasks.vocabulary import Vocabulary, make_vocabulary


def train(settings: TrainSettings, runner: Runner) -> Outcome:
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        material = gather_material(settings, scratch, runner)
        fixed, warnings = fixed_vocabulary(settings, material.tokenizer, scratch)
        vocabulary = runner.call(
            "vocabulary",
            make_vocabulary,
            settings,
            material.pieces,
            fixed,
            material.was_mapped,
            scratch / "words.parquet",
        )
        counted = _count(material, vocabulary, settings.order, scratch, runner)
        if settings.delta == "auto":
            delta = _tuned_delta(settings, material, vocabulary, counted, scratch, runner)
            if delta in (delta_tuning.LEAST_DELTA, delta_tuning.GREATEST_DELTA):
                warnings.append(f"the best delta is {delta:g}, the end of the range searched")
            settings = replace(settings, delta=delta)
        facts, files = _smooth(
            settings, material, vocabulary, counted, scratch, draft.tables, runner
        )
        manifest = publish(draft, facts | {"warnings": warnings + facts["warnings"]}, files)
    return model_outcome(settings.output, manifest)


Counted = tuple[Counts, CountsOfCounts]


def _count(
    material: Material, vocabulary: Vocabulary, order: int, scratch: Path, runner: Runner
) -> Counted:
    folder, batches = scratch / "shuffled", piece_batches(material.pieces, order)
    runner.map(
        "shuffle",
        partial(shuffle_pieces, vocabulary.path, order, vocabulary.firsts, folder),
        batches,
    )
    partitions = partitions_in(folder, len(batches), (), vocabulary.firsts, vocabulary.crowded)
    partitions = divide_crowded(partitions, order, vocabulary.size, runner)
    counts = Counts(scratch / "counts", order, vocabulary.size, Layout(p.start for p in partitions))
    histograms = runner.map("count", partial(count_partition, counts), partitions)
    shutil.rmtree(folder)
    return counts, np.sum(histograms, axis=0)


def _smooth(
    settings: TrainSettings,
    material: Material,
    vocabulary: Vocabulary,
    counted: Counted,
    scratch: Path,
    tables: Path,
    runner: Runner,
) -> tuple[dict[str, Any], FileEntries]:
    """Write the tables, and return what the manifest says of them."""
    counts, histograms = counted
    recorded = _recorded_settings(settings, material)
    method = METHODS[settings.smoothing](vocabulary.stored_size - 1, recorded["delta"])
    thresholds = recorded["prune"] or [0] * settings.order
    smoothing = Smoothing(counts, method, thresholds, scratch / "smoothing", tables)
    discounts, files = runner.call("discounts", smooth_shared_contexts, smoothing, histograms)
    step = partial(smooth_partition, smoothing, discounts)
    for written in runner.map("smooth", step, range(len(counts.layout))):
        files |= written
    files |= vocabulary.write_to(tables)
    facts = {
        "settings": recorded,
        "backs_off": method.backs_off,
        "counts": "pruned" if recorded["prune"] else "complete",
        "unknown_mapping": vocabulary.unknown_mapping,
        "inputs": material.inputs,
        "read": {**material.read, "unknown_words": vocabulary.unknown_words},
        "discounts": [order.values for order in discounts],
        "warnings": material.warnings + _fallback_warnings(discounts),
    }
    return facts | table_facts(settings.order, counts.layout, files), files


def _tuned_delta(
    settings: TrainSettings,
    material: Material,
    vocabulary: Vocabulary,
    counted: Counted,
    scratch: Path,
    runner: Runner,
) -> float:
    held_out = None
    if settings.held_out:
        reading = settings.for_side_files()
        corpus = read_corpus(settings.held_out, reading, material.tokenizer, scratch, runner)
        held_out = [pieces for _, pieces in piece_batches(corpus.pieces, settings.order)]
    unsmoothed, tables = replace(settings, smoothing="mle", delta=None), scratch / "unsmoothed"
    facts, files = _smooth(unsmoothed, material, vocabulary, counted, scratch, tables, runner)
    return runner.call(
        "tune", tune_delta, StoredModel(tables, facts, Listing(tables, files), None), held_out
    )


def _recorded_settings(settings: TrainSettings, material: Material) -> dict[str, Any]:
    """The settings that shape the tables."""
    prune = list(settings.prune or ())
    return {
        **{
            name: getattr(settings, name)
            for name in ("order", "smoothing", "min_count", "max_vocab")
        },
        "tokenizer": material.tokenizer.name,
        "keep_case": material.tokenizer.keep_case,
        "delta": (settings.delta or 1.0) if settings.smoothing == "add-delta" else None,
        "prune": (prune + prune[-1:] * settings.order)[: settings.order] if any(prune) else None,
        "vocab": settings.vocab and settings.vocab.pattern,
    }


def _fallback_warnings(discounts: list[Discounts]) -> list[str]:
    return [
        f"order {order}: discounts cannot be estimated, as {found.fallback}; they fall back to "
        f"{', '.join(f'{value:g}' for value in found.values)}. This is usual for little text."
        for order, found in enumerate(discounts, 1)
        if found.fallback
    ]
