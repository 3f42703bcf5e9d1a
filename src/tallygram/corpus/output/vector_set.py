"""What there is to say of a stored vector set."""

from pathlib import Path
from typing import Any

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.lm.output.folder import folder_notes


def vector_set_outcome(folder: Path, summary: dict[str, Any]) -> Outcome:
    figures = {name: summary[name] for name in ("documents", "empty", "terms", "cells")}
    values = ", ".join(f"{value:.4g}" for value in summary["singular_values"][:10])
    return Outcome(
        summary,
        [PrintedTable.of_figures("Vector set", figures)],
        notes=folder_notes(summary, *([f"Largest singular values: {values}"] if values else [])),
        warnings=summary["warnings"],
        output=folder,
        query="select * from bags order by weight desc limit 10",
        headline="{documents:,} documents, {terms:,} terms".format(**figures),
    )
