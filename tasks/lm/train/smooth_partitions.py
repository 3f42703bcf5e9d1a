"""Turning counts into probabilities, and writing the model's tables."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tallygram.lm.counting.levels import Floats, Level, Mask
from tallygram.lm.counting.partitions import Start
from tallygram.lm.model_tables import PartitionWriter
from tallygram.lm.smoothing.method import Discounts, Evidence, LevelProbs, Method
from tallygram.lm.vocabulary import BOS_ID
from tallygram.store.arrays import load_arrays, save_arrays
from tallygram.store.listing import FileEntries
from tallygram.tasks.lm.train.count_partitions import Counts, CountsOfCounts


@dataclass(frozen=True)
class SmoothingPlan:
    counts: Counts
    method: Method
    thresholds: list[int]  # for each order: n-grams with at most this count are pruned
    scratch: Path
    tables: Path

    def smooth(
        self, order: int, level: Level, lower: Floats, discounts: list[Discounts]
    ) -> tuple[LevelProbs, Mask | None]:
        pruned = None
        if threshold := self.thresholds[order - 1]:
            # The special words always stay, and the ids of the other kept words come next.
            pruned = level.count <= threshold if order > 1 else level.word > self.method.outcomes
        seen = Evidence(order, level, lower, discounts[order - 1].values, pruned)
        return self.method.estimate(seen), pruned

    def writer(self, partition: int, shared: Start) -> PartitionWriter:
        precision = np.float32 if self.method.backs_off else np.float64
        writer = PartitionWriter(self.tables, partition, precision)
        writer.begin_under(shared)
        return writer

    def prob_file(self, shared: Start) -> Path:
        return self.scratch / f"{len(shared)}-{self.counts.layout.first_under(shared)}.bin"

    def prob_after(self, shared: Start, level: Level) -> Floats:
        """The probability of each of the level's words after a shared context."""
        word, prob = load_arrays(self.prob_file(shared))
        return prob[word.searchsorted(level.word)]


def smooth_shared_contexts(
    smoothing: SmoothingPlan, histograms: CountsOfCounts
) -> tuple[list[Discounts], FileEntries]:
    """The one task that sees every partition: it fixes the discounts and the unigrams."""
    counts, method = smoothing.counts, smoothing.method
    levels = _add_up_shares(counts)
    histograms = histograms.copy()
    for shared, level in levels.items():
        histograms[len(shared)] += level.counts_of_counts()
    discounts = [method.discounts(raw, adjusted) for raw, adjusted in histograms]

    files: FileEntries = {}
    for shared in counts.layout.shared_contexts:
        level = levels[shared]
        if shared:
            lower = smoothing.prob_after(shared[:-1], level)
        else:
            lower = np.full(len(level.word), 1 / method.outcomes)
        estimate, pruned = smoothing.smooth(len(shared) + 1, level, lower, discounts)
        estimate[0][level.word == BOS_ID] = 0
        save_arrays(smoothing.prob_file(shared), [level.word, estimate[0]])
        writer = smoothing.writer(counts.layout.first_under(shared), shared)
        writer.write_shared(level, estimate, pruned)
        files |= writer.files
    return discounts, files


def smooth_partition(
    smoothing: SmoothingPlan, discounts: list[Discounts], partition: int
) -> FileEntries:
    start = smoothing.counts.layout.starts[partition]
    [share] = smoothing.counts.load("share", partition)
    prob = smoothing.prob_after(start[:-1], share)
    writer = smoothing.writer(partition, start[:-1])
    for order, level in enumerate(smoothing.counts.load("own", partition), len(start) + 1):
        estimate, pruned = smoothing.smooth(order, level, prob.take(level.lower), discounts)
        writer.write_next(level, estimate, pruned)
        prob = estimate[0]
    return writer.files


def _add_up_shares(counts: Counts) -> dict[Start, Level]:
    """The n-grams of each shared context, from the partitions and the longer contexts under it."""
    levels: dict[Start, Level] = {}
    partitions, longer = defaultdict(list), defaultdict[Start, list[Level]](list)
    for partition, start in enumerate(counts.layout.starts):
        partitions[start[:-1]].append(partition)
    for shared in reversed(counts.layout.shared_contexts):
        count, adjusted = np.zeros((2, counts.vocabulary_size), np.int64)
        for partition in partitions[shared]:
            [share] = counts.load("share", partition)
            count[share.word] += share.count
            adjusted[share.word] += share.adjusted
        for level in longer[shared]:
            count[level.word] += level.count
            adjusted[level.word] += 1
        word = (np.flatnonzero(count) if shared else np.arange(len(count))).astype(np.int32)
        levels[shared] = Level.of_one_context(word, count[word], adjusted[word])
        longer[shared[:-1]].append(levels[shared])
    return levels
