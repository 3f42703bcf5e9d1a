"""A model's perplexity on text, or several models side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.command.urls import as_named
from tallygram.flows.lm.stages.neural_scoring import score_whole_texts
from tallygram.flows.lm.stages.scoring import ScoredCorpus, score_corpus
from tallygram.inputs.sources import Source, distinct_files, find_sources, fresh_sources
from tallygram.lm.output.score import comparison_outcome, score_outcome, score_warnings
from tallygram.lm.scoring.neural_scorer import NeuralScorer
from tallygram.lm.scoring.scorer import NgramScorer, Scorer, open_scorer, share_memory
from tallygram.lm.settings.neural import ModelName, short_name
from tallygram.lm.settings.using import ScoreSettings
from tallygram.store.cache import scratch_folder
from tallygram.store.outputs import drafting_files
from tallygram.store.table_files import draft_table, scan_parquet
from tallygram.tasks.lm.score.look_up import rows_files
from tallygram.tasks.lm.score.lossy_tokenizers import check_fair_ranking


def score(settings: ScoreSettings, runner: Runner) -> Outcome:
    monitored = bool(settings.report or settings.gate)
    scorers = {
        name: open_scorer(model, how=settings, needs_perplexity=monitored or bool(settings.beside))
        for name, model in _named_models(settings).items()
    }
    share_memory(scorers.values())
    with scratch_folder() as scratch:
        found = (find_sources([item], scratch) for item in settings.inputs)
        fresh = (fresh_sources(each, settings.newest, settings.max_age) for each in found)
        sources = distinct_files(chain(*fresh))
        written = "token" if settings.per_token else "line"
        rows = {written} if settings.output else set()
        if monitored:
            rows.add("line")
        if settings.report and not settings.beside:
            rows |= {"worst", "unknown"}
        scored = {}
        for number, (name, scorer) in enumerate(scorers.items()):
            folder = scratch / f"model-{number}"
            folder.mkdir()
            if isinstance(scorer, NgramScorer):
                scored[name] = score_corpus(scorer, sources, settings, rows, folder, runner)
            else:
                scored[name] = score_whole_texts(scorer, sources, settings, folder, runner)
        summaries, outcome = _summarized(settings, scorers, scored, sources)
        runner.warn(outcome.warnings)
        # The output is a draft until the report has its run, so a failure leaves neither.
        outputs = [settings.output] if settings.output else []
        with drafting_files(*outputs) as drafts:
            for target, draft in drafts.items():
                runner.call("write", draft_table, _rows(scored, written), target, draft)
            if monitored:
                return _record(settings, scorers, scored, summaries, outcome, scratch, runner)
    return outcome


def _named_models(settings: ScoreSettings) -> dict[str, ModelName]:
    models = [settings.model, *settings.beside]
    named = {short_name(model): model for model in models}
    return named if len(named) == len(models) else {as_named(str(model)): model for model in models}


def _summarized(
    settings: ScoreSettings,
    scorers: Mapping[str, Scorer],
    scored: Mapping[str, ScoredCorpus],
    sources: Sequence[Source],
) -> tuple[dict[str, dict[str, Any]], Outcome]:
    """Summarize each model. All bits are divided by the same bytes: a neural model's, if any."""
    neural = [each for name, each in scored.items() if isinstance(scorers[name], NeuralScorer)]
    text_bytes = max(each.read["bytes"] for each in neural or scored.values())
    summaries = {name: each.summary(text_bytes) for name, each in scored.items()}
    doubts = [
        f"{name}: {warning}" if settings.beside else warning
        for name, summary in summaries.items()
        for warning in score_warnings(summary)
    ]
    warnings = [*dict.fromkeys(chain(*(each.warnings for each in scored.values())))]
    if settings.beside:
        warnings += doubts + check_fair_ranking(settings, scorers, summaries, sources)
        return summaries, comparison_outcome(settings, summaries, warnings)
    return summaries, score_outcome(settings, next(iter(summaries.values())), warnings + doubts)


def _rows(scored: Mapping[str, ScoredCorpus], kind: str) -> pl.LazyFrame:
    each = {name: scan_parquet(*rows_files(own.folder, kind)) for name, own in scored.items()}
    labelled = (rows.select(pl.lit(name).alias("model"), pl.all()) for name, rows in each.items())
    return pl.concat(labelled if len(each) > 1 else each.values())


def _signature(settings: ScoreSettings, scorers: Mapping[str, Scorer]) -> str:
    models = "|beside|".join(scorer.signature for scorer in scorers.values())
    # Runs that were stored without `unknown:spelled` have other bits per byte.
    divisor = "text" if settings.has_neural_model else "text+newlines"
    return f"score|{models}|bytes:{divisor}|unknown:spelled"


def _record(
    settings: ScoreSettings,
    scorers: Mapping[str, Scorer],
    scored: Mapping[str, ScoredCorpus],
    summaries: Mapping[str, dict[str, Any]],
    outcome: Outcome,
    scratch: Path,
    runner: Runner,
) -> Outcome:
    # Imported here, since reports load DuckDB and the templates, which a plain score never needs.
    from tallygram.flows.runs.conclude import conclude
    from tallygram.lm.runs import SCORE_METRICS, SIDE_BY_SIDE
    from tallygram.lm.scoring.metrics import PerplexityMetrics
    from tallygram.runs.new_run import NewRun, RunTables
    from tallygram.runs.output.gates import with_gates
    from tallygram.runs.run import RunInput
    from tallygram.tasks.lm.score.record_scores import record_excerpts, record_scores

    tables, first = RunTables(scratch / "tables"), next(iter(scored.values()))
    files = {name: rows_files(each.folder, "line") for name, each in scored.items()}
    runner.call("record", record_scores, settings, summaries, files, tables)
    if settings.report and not settings.beside:
        excerpts = rows_files(first.folder, "worst"), rows_files(first.folder, "unknown")
        runner.call("excerpts", record_excerpts, *excerpts, tables)
    # Text that was read as prose for its look must not be compared with text read by lines.
    wrapped = any(each.wrapped for each in scored.values())
    run = NewRun(
        tables=tables,
        kind="score",
        task=settings.task,
        signature=_signature(settings, scorers),
        settings=replace(settings, split="sentences") if wrapped else settings,
        inputs=[
            *(RunInput("model", n, str(model)) for n, model in _named_models(settings).items()),
            first.text,
        ],
        warnings=outcome.warnings,
        skips=first.skips,
        metrics=SIDE_BY_SIDE if settings.beside else SCORE_METRICS,
        rows={
            name: {"matched": own.read["lines"] - own.read["blank_lines"], "missing": 0, "extra": 0}
            for name, own in scored.items()
        },
    )
    return with_gates(outcome, conclude(run, settings.report, runner, PerplexityMetrics()))
