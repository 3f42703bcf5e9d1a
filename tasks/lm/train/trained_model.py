"""From settings to a plan for smoothing, and from its tables to a model with its manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.inputs.skips import by_reason, skips_table
from tallygram.lm.model_tables import write_file
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.smoothing import METHODS, delta_tuning
from tallygram.lm.smoothing.method import Discounts
from tallygram.lm.stored_model import StoredModel, write_tokenizer
from tallygram.store.listing import FileEntries, Listing
from tallygram.tasks.corpus.read.token_blocks import WordBlock, windows_of_blocks
from tallygram.tasks.lm.train.count_partitions import Counts, CountsOfCounts
from tallygram.tasks.lm.train.number_words import Vocabulary
from tallygram.tasks.lm.train.publish_model import table_facts
from tallygram.tasks.lm.train.smooth_partitions import SmoothingPlan
from tallygram.tasks.lm.train.training_data import TrainingData


@dataclass(frozen=True)
class Counted:
    vocabulary: Vocabulary
    counts: Counts
    histograms: CountsOfCounts


def smoothing_plan(
    settings: TrainSettings, data: TrainingData, counted: Counted, work: Path
) -> SmoothingPlan:
    recorded = _recorded_settings(settings, data)
    method = METHODS[settings.smoothing](counted.vocabulary.stored_size - 1, recorded["delta"])
    thresholds = recorded["prune"] or [0] * settings.order
    return SmoothingPlan(counted.counts, method, thresholds, work / "smoothing", work / "tables")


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
