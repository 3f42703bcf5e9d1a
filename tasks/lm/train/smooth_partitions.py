"""Turning counts into probabilities: the plan, the model's tables, and its manifest's facts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tallygram.command.errors import InputError
from tallygram.inputs.skips import by_reason, skips_table
from tallygram.lm.counting.levels import Floats, Level, Mask
from tallygram.lm.counting.partitions import Start
from tallygram.lm.model_tables import PartitionWriter, write_file
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.smoothing import METHODS, delta_tuning
from tallygram.lm.smoothing.method import Discounts, Evidence, LevelProbs, Method
from tallygram.lm.stored_model import StoredModel, write_tokenizer
from tallygram.lm.vocabulary import BOS_ID
from tallygram.store.arrays import load_arrays, save_arrays
from tallygram.store.listing import FileEntries, Listing
from tallygram.tasks.corpus.read.token_blocks import WordBlock, windows_of_blocks
from tallygram.tasks.lm.train.count_partitions import Counts, CountsOfCounts
from tallygram.tasks.lm.train.number_words import Vocabulary
from tallygram.tasks.lm.train.publish_model import table_facts
from tallygram.tasks.lm.train.training_data import TrainingData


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


@dataclass(frozen=True)
class Counted:
    vocabulary: Vocabulary
    counts: Counts
    histograms: CountsOfCounts


def smoothing_plan(
    settings: TrainSettings, data: TrainingData, counted: Counted, work: Path
) -> SmoothingPlan:
    recorded = _recorded_settings(settings, data)
    method = METHODS[settings.smoothing](_outcomes(settings, counted.vocabulary), recorded["delta"])
    thresholds = recorded["prune"] or [0] * settings.order
    return SmoothingPlan(counted.counts, method, thresholds, work / "smoothing", work / "tables")


def _outcomes(settings: TrainSettings, vocabulary: Vocabulary) -> int:
    listed = vocabulary.stored_size - 2  # <s> is never predicted, and <unk> is beside |V|
    size = settings.vocab_size or listed
    if size < listed:
        raise InputError(
            f"--vocab-size is {size:,}, but the vocabulary has {listed - 1:,} words and </s>; give "
            f"{listed:,} or more, or keep fewer words with --max-vocab"
        )
    return size + 1


def trained_model(
    settings: TrainSettings,
    data: TrainingData,
    vocabulary: Vocabulary,
    plan: SmoothingPlan,
    discounts: list[Discounts],
    files: FileEntries,
) -> StoredModel:
    recorded, tables = _recorded_settings(settings, data), plan.tables
    files |= vocabulary.write_to(tables) | write_tokenizer(data.tokenizer, tables)
    if data.skips:
        files |= write_file(tables, "skipped.parquet", skips_table(data.skips).to_arrow())
    state = "pruned" if recorded["prune"] else "complete"
    facts = {
        "settings": recorded,
        "backs_off": plan.method.backs_off,
        "counts": state if data.complete else "partial",
        **({} if data.has_marks else {"sentence_marks": False}),
        "unknown_mapping": vocabulary.unknown_mapping,
        "read": {**data.read, "unknown_words": vocabulary.unknown_words},
        "discounts": [order.values for order in discounts],
        "skipped": by_reason(data.skips),
        "warnings": [*data.warnings, *_fallback_warnings(discounts)],
        **table_facts(plan.counts.order, plan.counts.layout, files),
    }
    return StoredModel(tables, facts, Listing(tables, files), None)


def _recorded_settings(settings: TrainSettings, data: TrainingData) -> dict[str, Any]:
    """The settings that shape the tables."""
    prune = list(settings.prune or ())
    lists = [item.pattern for item in settings.vocab or ()]
    return {
        **{n: getattr(settings, n) for n in ("order", "smoothing", "min_count", "max_vocab")},
        **data.tokenizer.spec,
        "delta": (settings.delta or 1.0) if settings.smoothing == "add-delta" else None,
        **({"vocab_size": settings.vocab_size} if settings.vocab_size else {}),
        "prune": (prune + prune[-1:] * settings.order)[: settings.order] if any(prune) else None,
        "vocab": lists if len(lists) > 1 else next(iter(lists), None),
    }


def _fallback_warnings(discounts: list[Discounts]) -> list[str]:
    return [
        f"order {order}: discounts cannot be estimated, as {found.fallback}; they fall back to "
        f"{', '.join(f'{value:g}' for value in found.values)}. This is usual for little text."
        for order, found in enumerate(discounts, 1)
        if found.fallback
    ]


def tune_delta(unsmoothed: StoredModel, held_out: Sequence[Sequence[WordBlock]]) -> float:
    if not held_out:
        observations = delta_tuning.left_out_in_turn(unsmoothed)
    else:
        words = unsmoothed.vocabulary.lazy()
        batches = (windows_of_blocks(blocks, words, unsmoothed.order) for blocks in held_out)
        observations = delta_tuning.held_out(unsmoothed, batches)
    return delta_tuning.best_delta(observations, unsmoothed.method.outcomes)
