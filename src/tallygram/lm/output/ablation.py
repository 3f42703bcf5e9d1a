"""What there is to say of an ablation."""

from pathlib import Path

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.new_run import NewRun


def ablation_outcome(folder: Path, run: NewRun, table: pl.DataFrame) -> Outcome:
    shown = table.select("variant", "perplexity", "change", "ngrams")
    return Outcome(
        {"variants": table.to_dicts(), "run_id": run.tables.run_id},
        [PrintedTable("Ablation", shown.columns, shown.rows())],
        warnings=[*run.warnings],
        output=folder,
        query="select * from ablation order by change",
    )
