"""Scoring: tokenize, deal to the model's partitions, look up, collect."""

from functools import partial
from itertools import chain
from typing import Any

from tallygram.config.model_use import ScoreSettings
from tallygram.flows.corpus import piece_batches, read_corpus
from tallygram.flows.outcome import Exhibit, Outcome
from tallygram.flows.runner import Runner
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.scores import add_up, summarize
from tallygram.store.cache import scratch_folder
from tallygram.store.files import prepare_output_file
from tallygram.tasks.score import (
    Collecting,
    Scoring,
    collect_batch,
    deal_batch,
    look_up_partition,
    write_scores,
)

# Above this share of unknown words, the perplexity says more about <unk> than about the text.
_HIGH_OOV_RATE = 0.2


def score(settings: ScoreSettings, runner: Runner) -> Outcome:
    ensemble = Ensemble.open(settings.model)
    with scratch_folder() as scratch:
        corpus = read_corpus(settings.inputs, settings, ensemble.tokenizer, scratch, runner)
        if settings.output:
            prepare_output_file(settings.output, [survey.source.path for survey in corpus.surveys])
        batches = piece_batches(corpus.pieces, ensemble.order)
        scorings = []
        for number, component in enumerate(ensemble.components):
            scorings.append(
                scoring := Scoring(component.model, scratch / str(number), len(batches))
            )
            work = runner.map("shuffle", partial(deal_batch, scoring), batches)
            runner.map(
                "look up", partial(look_up_partition, scoring), [*dict.fromkeys(chain(*work))]
            )
        rows = ("token" if settings.per_token else "line") if settings.output else None
        collecting = Collecting(ensemble, scorings, rows, settings.top_k, scratch)
        totals = add_up(runner.map("collect", partial(collect_batch, collecting), batches))
        if settings.output:
            runner.call("write", write_scores, collecting, len(batches), settings.output)

    summary = summarize(totals, ensemble.order, corpus.read["bytes"], ensemble.normalized)
    summary |= {key: corpus.read[key] for key in ("sentences", "blank_lines")}
    figures = {name: value for name, value in summary.items() if name != "matched_orders"}
    matches = [
        (n, count, count / summary["tokens"]) for n, count in summary["matched_orders"].items()
    ]
    return Outcome(
        summary,
        [
            Exhibit.of_figures("Score", figures),
            Exhibit("Longest match", ["order", "tokens", "share"], matches),
        ],
        warnings=corpus.warnings() + _warnings(summary),
        output=settings.output,
    )


def _warnings(summary: dict[str, Any]) -> list[str]:
    warnings = []
    if summary["perplexity"] is None:
        warnings.append("stupid-backoff gives scores, not probabilities, so there is no perplexity")
    if zeros := summary["zero_probability_tokens"]:
        warnings.append(
            f"the perplexity is infinite: {zeros:,} of {summary['tokens']:,} tokens have "
            "probability 0; a model smoothed with kneser-ney gives none"
        )
    if summary["oov_rate"] > _HIGH_OOV_RATE:
        warnings.append(
            f"the unknown-word rate is high: {summary['oov_rate']:.0%} of tokens; "
            "check that the text is in the model's language, case and tokenization"
        )
    return warnings
