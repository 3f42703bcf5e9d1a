"""The tables of a run. Metrics add columns to `examples`, and weights make counts fractional."""

from pathlib import Path

import polars as pl

from tallygram.store.tables import save_parquet, scan_parquet

_Columns = dict[str, type[pl.DataType] | pl.DataType]


def _of(kind: type[pl.DataType], names: str) -> _Columns:
    return dict.fromkeys(names.split(), kind)


_SLICED = _of(pl.String, "run_id system slice")

SCHEMAS: dict[str, _Columns] = {
    "runs": {
        "run_id": pl.String,
        "time": pl.Datetime("us"),
        **_of(pl.String, "kind signature inputs settings tallygram_version"),
        "passed": pl.Boolean,
    },
    "metrics": {
        **_SLICED,
        "metric": pl.String,
        **_of(pl.Float64, "value ci_low ci_high"),
        "n": pl.Int64,
    },
    "confusion": {**_SLICED, **_of(pl.String, "gold pred"), "count": pl.Int64},
    "classes": {
        **_SLICED,
        "label": pl.String,
        **_of(pl.Int64, "support tp fp fn tn"),
        **_of(pl.Float64, "precision recall f1 specificity accuracy fbeta"),
    },
    "spans": {
        **_SLICED,
        **_of(pl.String, "mode label"),
        **_of(pl.Int64, "support tp fp fn"),
        **_of(pl.Float64, "precision recall f1"),
    },
    "span_confusion": {**_SLICED, **_of(pl.String, "gold pred outcome"), "count": pl.Int64},
    "calibration": {**_SLICED, **_of(pl.Float64, "low high count mean_prob positive_rate")},
    "comparisons": {
        **_of(pl.String, "run_id baseline system slice metric"),
        **_of(pl.Float64, "baseline_value value difference ci_low ci_high p_value"),
        "n": pl.Int64,
    },
    "changes": {
        **_of(pl.String, "run_id baseline system id metric"),
        **_of(pl.Float64, "baseline_value value difference"),
        **_of(pl.String, "gold baseline_pred pred"),
    },
    "gates": {
        **_of(pl.String, "run_id system gate"),
        "value": pl.Float64,
        "passed": pl.Boolean,
        "detail": pl.String,
    },
    "ablation": {
        **_of(pl.String, "run_id variant smoothing left_out"),
        **_of(pl.Int64, "order max_vocab min_count vocabulary ngrams"),
        **_of(pl.Float64, "perplexity change"),
    },
    "skipped": {**_of(pl.String, "run_id file"), "line": pl.Int64, "reason": pl.String},
    "examples": _of(pl.String, "run_id system id"),
    "unmatched": {
        **_of(pl.String, "run_id system id reason detail"),
        "line": pl.Int64,
        **_of(pl.String, "gold pred"),
    },
}


def run_table_file(tables: Path, name: str, system: int = 0, part: int = 0) -> Path:
    return tables / name / f"{system:03d}-{part:06d}.parquet"


def scan_run_table(tables: Path, name: str) -> pl.LazyFrame:
    return scan_parquet(*sorted((tables / name).glob("[0-9]*.parquet")))


def write_run_table(tables: Path, name: str, rows: pl.DataFrame) -> None:
    save_parquet(rows, run_table_file(tables, name))
