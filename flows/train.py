"""Training: tokenize, shuffle, count, smooth, publish."""

import shutil
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tallygram.config.models import TrainSettings
from tallygram.flows.corpus import Corpus, survey_corpus, tokenize_corpus
from tallygram.flows.info import model_outcome
from tallygram.flows.outcome import Outcome
from tallygram.flows.runner import Runner
from tallygram.lm.partitions import Layout
from tallygram.lm.smoothing import METHODS
from tallygram.lm.smoothing.method import Discounts
from tallygram.lm.tables import VOCAB_FILE
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import drafting
from tallygram.tasks.count import Counts, count_partition
from tallygram.tasks.publish_model import publish
from tallygram.tasks.shuffle import Partition, divide_partition, partitions_in, shuffle_pieces
from tallygram.tasks.smooth import Smoothing, smooth_partition, smooth_shared_contexts
from tallygram.tasks.vocabulary import Vocabulary, write_vocabulary
from tallygram.text.tokenizers import Tokenizer


def train(settings: TrainSettings, runner: Runner) -> Outcome:
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        surveys = survey_corpus(settings.inputs, settings, scratch, runner)
        tokenizer = Tokenizer(settings.tokenizer, settings.keep_case)
        corpus = tokenize_corpus(surveys, settings, tokenizer, runner)
        sentences = corpus.read["sentences"]
        vocabulary = runner.call(
            "vocabulary", write_vocabulary, settings, corpus.pieces, sentences, draft.tables
        )

        shuffled = scratch / "shuffled"
        partitions = _shuffle(corpus, vocabulary, settings.order, draft.tables, shuffled, runner)
        layout = Layout(partition.start for partition in partitions)
        counts = Counts(scratch / "counts", settings.order, vocabulary.size, layout)
        histograms = runner.map("count", partial(count_partition, counts), partitions)
        shutil.rmtree(shuffled)

        recorded = _recorded_settings(settings)
        method = METHODS[settings.smoothing](vocabulary.size - 1, recorded["delta"])
        smoothing = Smoothing(counts, method, scratch / "smoothing", draft.tables)
        discounts, files = runner.call(
            "discounts", smooth_shared_contexts, smoothing, np.sum(histograms, axis=0)
        )
        step = partial(smooth_partition, smoothing, discounts)
        for written in runner.map("smooth", step, range(len(layout))):
            files |= written

        facts = {
            "settings": recorded,
            "backs_off": method.backs_off,
            "inputs": [survey.fingerprint for survey in surveys],
            "read": {**corpus.read, "unknown_words": vocabulary.unknown_words},
            "discounts": [order.values for order in discounts],
            "warnings": corpus.warnings() + _fallback_warnings(discounts),
        }
        manifest = publish(draft, facts, layout, files | vocabulary.files)
    return model_outcome(settings.output, manifest)


def _shuffle(
    corpus: Corpus, vocabulary: Vocabulary, order: int, tables: Path, folder: Path, runner: Runner
) -> list[Partition]:
    batches = corpus.batches(order)
    step = partial(shuffle_pieces, tables / VOCAB_FILE, order, vocabulary.firsts, folder)
    runner.map("shuffle", step, batches)
    partitions = partitions_in(folder, len(batches), (), vocabulary.firsts, vocabulary.crowded)
    while crowded := [partition for partition in partitions if partition.crowded]:
        divided = runner.map("divide", partial(divide_partition, order, vocabulary.size), crowded)
        partitions = [*chain(*divided), *(p for p in partitions if not p.crowded)]
    return partitions


def _recorded_settings(settings: TrainSettings) -> dict[str, Any]:
    """The settings that shape the tables."""
    names = ("order", "smoothing", "tokenizer", "keep_case", "min_count", "max_vocab")
    delta = (settings.delta or 1.0) if settings.smoothing == "add-delta" else None
    return {**{name: getattr(settings, name) for name in names}, "delta": delta}


def _fallback_warnings(discounts: list[Discounts]) -> list[str]:
    return [
        f"order {order}: discounts cannot be estimated, as {found.fallback}; they fall back to "
        f"{', '.join(f'{value:g}' for value in found.values)}. This is usual for little text."
        for order, found in enumerate(discounts, 1)
        if found.fallback
    ]
