"""What the page of a score or an ablation shows."""

from typing import Any

from tallygram.runs.kinds import Scan
from tallygram.runs.pages.plots import Axis
from tallygram.runs.run import Run


def score_section(run: Run, scan: Scan) -> dict[str, Any]:
    lines, words = (scan(view).collect().to_dicts() for view in ("worst_lines", "unknown_words"))
    return {"lines": lines, "words": words}


def ablation_section(run: Run, scan: Scan) -> dict[str, Any]:
    variants = scan("ablation").collect()
    return {"rows": variants.to_dicts(), "axis": Axis.over([0, *variants["change"]], 500)}
