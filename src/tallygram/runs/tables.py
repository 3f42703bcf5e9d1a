"""The tables of a run, with their columns' SQL types. A run stores only those that it fills.

Metrics add columns to `examples`, and weights make counts fractional.
"""

import functools

from tallygram.command.imports import load
from tallygram.runs.kinds import SUBJECTS

Columns = dict[str, str]


def text(names: str) -> Columns:
    return dict.fromkeys(names.split(), "varchar")


def whole(names: str) -> Columns:
    return dict.fromkeys(names.split(), "bigint")


def real(names: str) -> Columns:
    return dict.fromkeys(names.split(), "double")


TABLES: dict[str, Columns] = {
    "runs": text("run_id")
    | {"time": "timestamp"}
    | text("kind signature inputs settings tallygram_version")
    | {"passed": "boolean"},
    "metrics": text("run_id system slice metric") | real("value ci_low ci_high") | whole("n"),
    "examples": text("run_id system id"),
    "skipped": text("run_id file") | whole("line") | text("reason"),
    "gates": text("run_id system gate") | real("value") | {"passed": "boolean"} | text("detail"),
    "gate_comparisons": text(
        "run_id system gate part metric baseline_run baseline compared_with test"
    )
    | real("baseline_value value difference ci_low ci_high p_value")
    | whole("fixed broken")
    | {"passed": "boolean"},
    "broken": text("run_id system gate part id gold baseline_pred pred"),
}


@functools.cache
def all_tables() -> dict[str, Columns]:
    """Those that every run may have, and each subject's own."""
    tables = dict(TABLES)
    for subject in SUBJECTS:
        tables |= load(f"{subject}:TABLES")
    return tables
