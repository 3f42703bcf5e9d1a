"""The stages of scoring: deal to the model's partitions, look up, collect."""

from collections.abc import Sequence, Set
from functools import partial
from itertools import chain
from pathlib import Path

from tallygram.compiling import repays_compiling
from tallygram.display.outcome import Outcome
from tallygram.display.score_outcome import score_outcome, score_warnings
from tallygram.flows.stages.corpus import Corpus, block_batches, fingerprint_corpus, tokenize_corpus
from tallygram.inputs.skips import by_reason
from tallygram.inputs.sources import Source
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.scorer import Scorer
from tallygram.lm.scores import Totals, add_up, summarize
from tallygram.running.runner import Runner, memory_warnings
from tallygram.settings.model_use import ScoreSettings
from tallygram.tasks.corpus.token_blocks import TokenBlock
from tallygram.tasks.score.look_up import (
    CollectPlan,
    LookupPlan,
    collect_batch,
    deal_batch,
    look_up_partition,
    rows_files,
)


def score_corpus(
    scorer: Scorer,
    sources: Sequence[Source],
    settings: ScoreSettings,
    rows: Set[str],
    scratch: Path,
    runner: Runner,
) -> tuple[Corpus, Outcome]:
    ensemble = scorer.ensemble
    corpus_files = fingerprint_corpus(sources, settings, runner)
    corpus = tokenize_corpus(
        corpus_files, settings, ensemble.tokenizer, scratch, runner, ensemble.loops, grouped=True
    )
    totals = score_blocks(ensemble, corpus.blocks, scratch, runner, rows, settings.top_k)
    summary = summarize(totals, ensemble.order, corpus.read["bytes"], ensemble.normalized)
    summary |= {key: corpus.read[key] for key in ("sentences", "blank_lines")}
    summary["skipped"] = by_reason(corpus.skips)
    warnings = corpus.warnings() + score_warnings(summary)
    settings.refuse_if_strict(warnings)
    warnings += memory_warnings(settings, ensemble.components[0].model.manifest["ngrams"][0])
    return corpus, score_outcome(settings, summary, warnings)


def score_blocks(
    ensemble: Ensemble,
    blocks: Sequence[TokenBlock],
    scratch: Path,
    runner: Runner,
    rows: Set[str] = frozenset(),
    top_k: int | None = None,
) -> Totals:
    """Also saves a row for each `line` or `token`, as `rows` asks."""
    batches = block_batches(blocks, ensemble.order)
    compiled = repays_compiling(sum(block.windows for block in blocks) * ensemble.loops)
    lookups = []
    for number, component in enumerate(ensemble.components):
        lookups.append(
            plan := LookupPlan(component.model, scratch / str(number), len(batches), compiled)
        )
        work = runner.map("shuffle", partial(deal_batch, plan), batches)
        runner.map("look up", partial(look_up_partition, plan), [*dict.fromkeys(chain(*work))])
    collect_plan = CollectPlan(ensemble, lookups, rows, top_k, scratch)
    return add_up(runner.map("collect", partial(collect_batch, collect_plan), batches))


def score_documents(
    scorer: Scorer, blocks: Sequence[TokenBlock], scratch: Path, runner: Runner
) -> dict[Path, Path]:
    """Score prepared blocks. Returns, by a block's path, the file that includes its rows."""
    if not blocks:
        return {}
    ensemble = scorer.ensemble
    score_blocks(ensemble, blocks, scratch, runner, {"line"})
    batches = zip(block_batches(blocks, ensemble.order), rows_files(scratch, "line"), strict=True)
    return {block.path: file for (_, batch), file in batches for block in batch}
