"""The stages of training, for `train` to run once and for an ablation to share."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tallygram.command.compiling import repays_compiling
from tallygram.command.runner import Runner
from tallygram.flows.corpus.stages.corpus import TRAINING_LOOPS, block_batches
from tallygram.flows.lm.stages.shuffling import finish_shuffle
from tallygram.lm.counting.partitions import Layout
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.tasks.corpus.read.token_blocks import WordBlock
from tallygram.tasks.lm.train.count_partitions import Counts, count_partition
from tallygram.tasks.lm.train.number_words import Vocabulary, make_vocabulary
from tallygram.tasks.lm.train.shuffle import Partition, Routing, shuffle_blocks
from tallygram.tasks.lm.train.smooth_partitions import smooth_partition, smooth_shared_contexts
from tallygram.tasks.lm.train.trained_model import (
    Counted,
    smoothing_plan,
    trained_model,
    tune_delta,
)
from tallygram.tasks.lm.train.training_data import TrainingData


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
