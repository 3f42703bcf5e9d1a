"""What scoring a text, or answering rows, has to show."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from tallygram.command.numbers import figure
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.lm.settings.using import RescoreSettings, RowSettings, ScoreSettings

_SHOWN_ROWS = 1000

# Above this share of unknown words, the perplexity says more about <unk> than about the text.
_HIGH_OOV_RATE = 0.2


def score_warnings(summary: dict[str, Any]) -> list[str]:
    warnings = []
    if summary["perplexity"] is None:
        warnings.append("stupid-backoff gives scores, not probabilities, so there is no perplexity")
    zeros = summary["zero_probability_tokens"]
    if zeros:
        warnings.append(
            f"the perplexity is infinite: {zeros:,} of {summary['tokens']:,} tokens have "
            "probability 0; a model smoothed with kneser-ney gives none"
        )
    if summary["oov_rate"] > _HIGH_OOV_RATE:
        warnings.append(
            f"the unknown-word rate is high: {figure(100 * summary['oov_rate'], decimals=0)}% "
            "of tokens; check that the text is in the model's language, case and tokenization"
        )
    return warnings


def score_outcome(settings: ScoreSettings, summary: dict[str, Any], warnings: list[str]) -> Outcome:
    figures = {name: value for name, value in summary.items() if not isinstance(value, dict)}
    orders = summary["matched_orders"]
    matches = [(n, count, count / summary["tokens"]) for n, count in orders.items()]
    printed = [PrintedTable.of_figures("Score", figures)]
    if matches:
        printed.append(PrintedTable("Longest match", ["order", "tokens", "share"], matches))
    flattered = summary["oov"] and summary["perplexity"]
    unfair = "Unknown words flatter the perplexity; compare vocabularies by bits_per_byte."
    unknown = figure(100 * summary["oov_rate"], decimals=1)
    return Outcome(
        summary,
        printed,
        notes=[unfair] if flattered else [],
        warnings=warnings,
        output=settings.output or settings.report,
        page_folder=settings.report,
        headline=f"perplexity {figure(summary['perplexity'])}, {unknown}% unknown words",
    )


def comparison_outcome(
    settings: ScoreSettings, summaries: Mapping[str, dict[str, Any]], warnings: list[str]
) -> Outcome:
    models = [{"model": name, **summary} for name, summary in summaries.items()]
    ranked = sorted(models, key=lambda each: each["bits_per_byte"])
    columns = ["model", "bits_per_byte", "oov_rate", "tokens", "perplexity"]
    columns += ["top_k_accuracy"] if settings.top_k else []
    rows = [tuple(each[column] for column in columns) for each in ranked]
    return Outcome(
        next(iter(summaries.values())) | {"models": models},
        [PrintedTable(f"Models on {ranked[0]['bytes']:,} bytes, the best first", columns, rows)],
        notes=["Only bits_per_byte compares the models. It charges for spelling unknown words."],
        warnings=warnings,
        output=settings.output or settings.report,
        page_folder=settings.report,
        headline=f"{ranked[0]['model']} leads, with {figure(rows[0][1])} bits per byte",
    )


def rows_outcome(
    settings: RowSettings, kept: pl.DataFrame, total: int, unanswered: int, warnings: list[str]
) -> Outcome:
    shown = kept.head(_SHOWN_ROWS).select(pl.exclude(pl.List(pl.String), pl.List(pl.Float64)))
    if unanswered:
        warnings.append(
            f"{unanswered:,} of {total:,} rows have no answer, as the model gives every one "
            "probability 0; a model smoothed with kneser-ney never does"
        )
    title = "Rows" if shown.height == total else f"Rows (the first {shown.height:,} of {total:,})"
    summary = {"rows": total} | ({} if settings.output else {"predictions": kept.to_dicts()})
    printed, headline = [PrintedTable(title, shown.columns, shown.rows())], f"{total:,} rows"
    return Outcome(summary, printed, warnings=warnings, output=settings.output, headline=headline)


def with_error_rates(
    outcome: Outcome, settings: RescoreSettings, figures: dict[str, Any]
) -> Outcome:
    labels = {
        "first_pass_wer": "first pass",
        "wer": "rescored, cross-validated" if settings.tunes else "rescored",
        "tuned_wer": "rescored, tuned on all",
        "oracle_wer": "oracle",
    }
    rates = [(label, figures[key]) for key, label in labels.items() if key in figures]
    flags = "--model-weight {model_weight} --length-bonus {length_bonus}".format(**figures)
    return replace(
        outcome,
        summary=outcome.summary | figures,
        printed=[*outcome.printed, PrintedTable("Word error rate", ["choice", "wer"], rates)],
        notes=[f"Tuned on these lists; on others, pass {flags}"] if settings.tunes else [],
        headline=f"WER {figure(figures['wer'])}, from {figure(figures['first_pass_wer'])}",
    )


def words_outcome(outcome: Outcome, rows: pl.DataFrame) -> Outcome:
    ranked = rows.select(word="words", prob="probs").explode("word", "prob", empty_as_null=False)
    printed = [PrintedTable("Likeliest words", ranked.columns, ranked.rows())]
    return replace(outcome, summary={"predictions": ranked.to_dicts()}, printed=printed)
