"""The stages of training, for `train` to run once and for an ablation to share."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tallygram.command.compiling import repays_compiling, start_loading_numba
from tallygram.command.runner import Runner
from tallygram.command.urls import as_named
from tallygram.flows.corpus.stages.corpus import (
    TRAINING_LOOPS,
    block_batches,
    estimated_words,
    fingerprint_corpus,
    read_corpus,
    tokenize_corpus,
)
from tallygram.flows.lm.stages.shuffling import finish_shuffle
from tallygram.inputs.sources import Source
from tallygram.lm.counting.partitions import Layout
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.store.cache import explaining_full_disk
from tallygram.tasks.corpus.read.token_blocks import WordBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile
from tallygram.tasks.lm.train.count_partitions import Counts, count_partition
from tallygram.tasks.lm.train.number_words import Vocabulary, make_vocabulary
from tallygram.tasks.lm.train.read_counts import InputCounts, model_block, read_count_list
from tallygram.tasks.lm.train.shuffle import Partition, Routing, shuffle_blocks
from tallygram.tasks.lm.train.smooth_partitions import (
    Counted,
    smooth_partition,
    smooth_shared_contexts,
    smoothing_plan,
    trained_model,
    tune_delta,
)
from tallygram.tasks.lm.train.training_data import (
    TrainingData,
    merge_counts,
    mergeable_provenance,
    sort_inputs,
)
from tallygram.text.tokenizers import Tokenizer, tokenizer_of


@dataclass(frozen=True)
class TrainingInputs:
    """Text, or else counts, of which only the fingerprints have been taken."""

    fingerprints: list[dict[str, Any]]
    text: Sequence[CorpusFile] = ()
    count_lists: Sequence[list[Source]] = ()
    models: Sequence[StoredModel] = ()


def fingerprint_inputs(settings: TrainSettings, scratch: Path, runner: Runner) -> TrainingInputs:
    text, tables, models = sort_inputs(settings, scratch)
    if text:
        if repays_compiling(TRAINING_LOOPS * estimated_words(text)):
            start_loading_numba()
        files = fingerprint_corpus(text, settings, runner, settings.weight_column)
        return TrainingInputs([file.fingerprint for file in files], files)
    found = [source.fingerprint() for table in tables for source in table]
    for model in models:
        found.append({"name": as_named(model.folder), "tables": model.manifest["tables"]})
    return TrainingInputs(found, count_lists=tables, models=models)


@explaining_full_disk("about as much as the uncompressed text, and more later")
def tokenize(
    settings: TrainSettings,
    inputs: TrainingInputs,
    subwords: Tokenizer | None,
    scratch: Path,
    runner: Runner,
) -> TrainingData:
    """Tokenize the text, or read the counts, which have their tokens already."""
    if not inputs.text:
        return merge_counts(settings, subwords, _read_counts(settings, inputs, scratch, runner))
    named = vars(settings) | {"tokenizer": settings.tokenizer or "unicode"}
    tokenizer = subwords or tokenizer_of(named)
    corpus = tokenize_corpus([*inputs.text], settings, tokenizer, scratch, runner, grouped=True)
    return TrainingData(corpus.blocks, tokenizer, corpus.read, corpus.warnings(), corpus.skips)


def tokenize_held_out(
    settings: TrainSettings, tokenizer: Tokenizer, scratch: Path, runner: Runner
) -> Sequence[WordBlock]:
    if not settings.held_out:
        return ()
    reading = settings.for_side_files()
    return read_corpus(settings.held_out, reading, tokenizer, scratch, runner, grouped=True).blocks


def _read_counts(
    settings: TrainSettings, inputs: TrainingInputs, scratch: Path, runner: Runner
) -> list[InputCounts]:
    tables, order = [], settings.order
    for number, model in enumerate(inputs.models):
        provenance = mergeable_provenance(model, order)
        task = partial(model_block, model, order, scratch / f"model-{number}")
        blocks = runner.map("read counts", task, range(len(model.layout)))
        tables.append(InputCounts(as_named(model.folder), blocks, provenance, has_unknown=False))
    if inputs.count_lists:
        work = [(files, scratch / f"list-{n}") for n, files in enumerate(inputs.count_lists)]
        reading = replace(settings, on_error="stop")  # a list without some rows is incomplete
        tables += runner.map("read counts", partial(read_count_list, reading), work)
    return tables


def number_words(
    settings: TrainSettings, data: TrainingData, fixed: Path | None, work: Path, runner: Runner
) -> Vocabulary:
    return runner.call("vocabulary", make_vocabulary, settings, data, fixed, work / "words.parquet")


def shuffle(
    settings: TrainSettings, data: TrainingData, words: Vocabulary, work: Path, runner: Runner
) -> list[Partition]:
    """Send each window to the partition of its context, so that partitions are counted apart."""
    order, routing = settings.order, Routing(work / "shuffled", (), words.firsts, words.crowded)
    compiled = _compiled(data)
    # Every partition reads from every batch, so these are as large as a task can hold.
    batches = block_batches(data.blocks, order, partitions=8)
    task = partial(shuffle_blocks, words.path, order, routing, compiled)
    sizes = runner.map("shuffle", task, batches)
    return finish_shuffle(routing, sizes, order, words.size, runner, compiled)


def count(
    settings: TrainSettings,
    data: TrainingData,
    partitions: list[Partition],
    words: Vocabulary,
    work: Path,
    runner: Runner,
) -> Counted:
    layout = Layout(partition.start for partition in partitions)
    counts = Counts(work / "counts", settings.order, words.size, layout)
    histograms = runner.map("count", partial(count_partition, counts, _compiled(data)), partitions)
    shutil.rmtree(work / "shuffled", ignore_errors=True)
    return Counted(words, counts, np.sum(histograms, axis=0))


def smooth(
    settings: TrainSettings,
    data: TrainingData,
    counted: Counted,
    held_out: Sequence[WordBlock],
    work: Path,
    runner: Runner,
) -> StoredModel:
    """The model, not yet published."""
    if settings.delta == "auto":
        mle = replace(settings, smoothing="mle", delta=None)
        unsmoothed = smooth(mle, data, counted, (), work / "unsmoothed", runner)
        batches = [blocks for _, blocks in block_batches(held_out, settings.order)]
        settings = replace(settings, delta=runner.call("tune", tune_delta, unsmoothed, batches))

    plan = smoothing_plan(settings, data, counted, work)
    discounts, files = runner.call("discounts", smooth_shared_contexts, plan, counted.histograms)
    task = partial(smooth_partition, plan, discounts)
    for written in runner.map("smooth", task, range(len(plan.counts.layout))):
        files |= written
    return trained_model(settings, data, counted.vocabulary, plan, discounts, files)


def _compiled(data: TrainingData) -> bool:
    return repays_compiling(TRAINING_LOOPS * sum(block.windows for block in data.blocks))
