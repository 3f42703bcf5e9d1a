"""An ablation's table, and its outcome."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.lm.scoring.scores import Totals, perplexity
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.runs.new_run import NewRun, schema_of

SWEPT = ("order", "smoothing", "max_vocab", "min_count")


def variant_row(
    training: TrainSettings,
    without: str | None,
    model: StoredModel,
    words: int,
    all_words: int,
    totals: Totals,
) -> dict[str, Any]:
    # A variant's <unk> stands for all the corpus's words that it lacks, which share its mass.
    lacking = all_words - words
    log10_prob = totals["log10_prob"] - totals["oov"] * math.log10(1 + lacking)
    return {
        **{name: getattr(training, name) for name in SWEPT},
        "left_out": without,
        "vocabulary": words,
        "ngrams": sum(model.manifest["ngrams"]),
        "perplexity": perplexity(log10_prob, totals["tokens"]),
    }


def ablation_table(rows: list[dict[str, Any]]) -> pl.DataFrame:
    first = rows[0]
    for row in rows:
        differences = [
            f"{name} {'all' if row[name] is None else row[name]}".removeprefix("smoothing ")
            for name in SWEPT
            if row[name] != first[name]
        ]
        changed = ", ".join(differences) or "baseline"
        row["variant"] = f"without {row['left_out']}" if row["left_out"] else changed
        row["change"] = row["perplexity"] - first["perplexity"]
    columns = [name for name in schema_of("ablation") if name != "run_id"]
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None).select(columns)


def ablation_outcome(folder: Path, run: NewRun, table: pl.DataFrame) -> Outcome:
    shown = table.select("variant", "perplexity", "change", "ngrams")
    return Outcome(
        {"variants": table.to_dicts(), "run_id": run.tables.run_id},
        [PrintedTable("Ablation", shown.columns, shown.rows())],
        warnings=[*run.warnings],
        output=folder,
        query="select * from ablation order by change",
    )
