"""What the page shows of a run's gates, for templates/gates.html."""

from dataclasses import asdict
from typing import Any

import polars as pl

from tallygram.runs.cells import shown_columns
from tallygram.runs.kinds import Scan
from tallygram.runs.run import Run
from tallygram.runs.statistics.metric import with_whole_counts

_MOST_EXPLAINED = 10
_MOST_BROKEN = 10


def gate_section(run: Run, scan: Scan) -> dict[str, Any]:
    """The `failed` verdicts, the first with their comparison and broken rows, and the `others`."""
    failed: list[dict[str, Any]] = [
        asdict(verdict) | {"comparison": None, "broken": [], "shown": {}}
        for verdict in run.gates
        if verdict.passed is False
    ]
    for verdict in failed[:_MOST_EXPLAINED]:
        own = [pl.col(name).eq_missing(verdict[name]) for name in ("system", "gate", "part")]
        compared, broken = (
            scan(view).filter(own).head(_MOST_BROKEN).collect()
            for view in ("gate_comparisons", "broken")
        )
        if compared.height:
            verdict["comparison"] = with_whole_counts(compared.row(0, named=True), run.metrics)
        verdict["broken"] = broken.select(pl.all().cast(pl.String).str.head(600)).to_dicts()
        verdict["has_gold"] = any(row["gold"] for row in verdict["broken"])
        verdict["shown"] = shown_columns(broken.columns)
    return {"failed": failed, "others": [each for each in run.gates if each.passed is not False]}
