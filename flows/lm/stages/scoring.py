"""The stages of scoring: shuffle to the model's partitions, look up, collect."""

from collections.abc import Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.compiling import repays_compiling, start_loading_numba
from tallygram.command.runner import Runner, meanwhile, memory_warnings
from tallygram.flows.corpus.stages.corpus import (
    block_batches,
    estimated_words,
    fingerprint_corpus,
    tokenize_corpus,
)
from tallygram.inputs.skips import Skip, by_reason
from tallygram.inputs.sources import Source
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.scoring.lookup_table import is_cached
from tallygram.lm.scoring.scorer import NgramScorer, Scorer, TextScorer
from tallygram.lm.scoring.scores import Totals, add_up, spelling_bits, summarize
from tallygram.lm.settings.using import ScoreSettings
from tallygram.runs.run import RunInput
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.read.document_blocks import Prepared
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.tasks.lm.score.look_up import (
    CollectPlan,
    LookupPlan,
    collect_batch,
    look_up_partition,
    rows_files,
    shuffle_batch,
)
from tallygram.tasks.lm.score.score_texts import TextBlock, score_texts


@dataclass(frozen=True)
class ScoredCorpus:
    """One model's result. Its rows lie in `folder`, where `rows_files` finds them."""

    folder: Path
    totals: Totals
    read: dict[str, int]  # `lines`, `sentences`, `blank_lines` and `bytes`
    text: RunInput
    skips: list[Skip]
    warnings: list[str]
    order: int = 0  # of an n-gram model
    normalized: bool = True
    wrapped: bool = False  # whether some file was read as prose for its look

    def summary(self, text_bytes: int) -> dict[str, Any]:
        summary = summarize(self.totals, self.order, text_bytes, self.normalized)
        summary |= {key: self.read[key] for key in ("sentences", "blank_lines")}
        return summary | {"skipped": by_reason(self.skips)}


def score_corpus(
    scorer: NgramScorer,
    sources: Sequence[Source],
    settings: ScoreSettings,
    rows: Set[str],
    scratch: Path,
    runner: Runner,
) -> ScoredCorpus:
    ensemble = scorer.ensemble
    with _opening_tables(ensemble, estimated_words(sources), runner):
        corpus_files = fingerprint_corpus(sources, settings, runner)
        corpus = tokenize_corpus(
            corpus_files,
            settings,
            ensemble.tokenizer,
            scratch,
            runner,
            ensemble.loops,
            grouped=True,
        )
    totals = score_blocks(ensemble, corpus.blocks, scratch, runner, rows, settings.top_k)
    totals["spelling_bits"] += spelling_bits(corpus.hidden_bytes, 0)
    text, warnings = corpus.recorded("text", "text"), corpus.warnings()
    warnings += memory_warnings(settings, ensemble.components[0].model.manifest["ngrams"][0])
    wrapped = any(each.shards[0].wrapped for each in corpus_files)
    facts = corpus.read, text, corpus.skips, warnings
    return ScoredCorpus(scratch, totals, *facts, ensemble.order, ensemble.normalized, wrapped)


def _opening_tables(ensemble: Ensemble, words: int, runner: Runner) -> AbstractContextManager[None]:
    """Read any lookup tables that the cache has, while tokenizing's start leaves a core idle."""
    lookups, parts = ensemble.lookups, ensemble.components
    lookups.memory = runner.shared_memory
    if (
        runner.workers > 1
        and lookups.tables_repay(words)
        and all(is_cached(p.model) for p in parts)
    ):
        start_loading_numba()
        return meanwhile(partial(lookups.use_tables, 1))
    return nullcontext()


def score_blocks(
    ensemble: Ensemble,
    blocks: Sequence[TokenBlock],
    scratch: Path,
    runner: Runner,
    rows: Set[str] = frozenset(),
    top_k: int | None = None,
    keeps_tables: bool = False,
) -> Totals:
    """Sum the blocks' scores, and save a row for each `line` or `token`, as `rows` asks."""
    batches = block_batches(blocks, ensemble.order)
    windows, lookups = sum(block.windows for block in blocks), []
    choice = ensemble.lookups
    choice.memory = runner.shared_memory
    in_memory = bool(choice.tables or choice.tables_repay(windows)) and choice.use_tables(
        runner.workers
    )
    compiled = repays_compiling(windows * ensemble.loops)
    if not in_memory:
        for number, component in enumerate(ensemble.components):
            plan = LookupPlan(component.model, scratch / str(number), len(batches), compiled)
            work = runner.map("shuffle", partial(shuffle_batch, plan), batches)
            runner.map("look up", partial(look_up_partition, plan), [*dict.fromkeys(chain(*work))])
            lookups.append(plan)
    collect_plan = CollectPlan(ensemble, lookups, rows, top_k, scratch)
    totals = runner.map("collect", partial(collect_batch, collect_plan), batches)
    if not keeps_tables:
        choice.release()
    return add_up(totals)


def score_documents(
    scorer: Scorer, prepared: Sequence[Prepared], scratch: Path, runner: Runner
) -> dict[Path, Path]:
    """Score prepared blocks. Returns, by a block's path, the file that includes its rows."""
    if isinstance(scorer, TextScorer):
        texts = [block for block in prepared if isinstance(block, TextBlock)]
        return _score_texts(scorer, texts, scratch, runner)
    blocks = [block for block in prepared if isinstance(block, TokenBlock)]
    if not blocks:
        return {}
    assert isinstance(scorer, NgramScorer)
    ensemble = scorer.ensemble
    score_blocks(ensemble, blocks, scratch, runner, {"line"}, keeps_tables=True)
    batches = zip(block_batches(blocks, ensemble.order), rows_files(scratch, "line"), strict=True)
    return {block.path: file for (_, batch), file in batches for block in batch}


def _score_texts(
    scorer: TextScorer, blocks: Sequence[TextBlock], scratch: Path, runner: Runner
) -> dict[Path, Path]:
    parts = [part for block in blocks for part in block.parts()]
    scored = iter(runner.map("score", partial(score_texts, scorer), parts))
    files = {block.path: scratch / f"{number}.parquet" for number, block in enumerate(blocks)}
    for block in blocks:
        save_parquet(pl.concat(next(scored) for _ in block.parts()), files[block.path], fast=True)
    return files
