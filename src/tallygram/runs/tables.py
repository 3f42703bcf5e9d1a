"""The tables of a run. Metrics add columns to `examples`, and weights make counts fractional."""

from pathlib import Path

import polars as pl

from tallygram.store.table_files import save_parquet, scan_parquet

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
        **_of(pl.Int64, "n fixed broken"),
    },
    "changes": {
        **_of(pl.String, "run_id baseline system id metric"),
        **_of(pl.Float64, "baseline_value value difference"),
        **_of(pl.String, "gold baseline_pred pred"),
    },
    "agreement": {
        **_of(pl.String, "run_id metric level"),
        **_of(pl.Float64, "pearson spearman kendall"),
        "n": pl.Int64,
    },
    "gates": {
        **_of(pl.String, "run_id system gate"),
        "value": pl.Float64,
        "passed": pl.Boolean,
        "detail": pl.String,
    },
    "gate_comparisons": {
        **_of(pl.String, "run_id system gate part metric baseline_run baseline test"),
        **_of(pl.Float64, "baseline_value value difference ci_low ci_high p_value"),
        **_of(pl.Int64, "fixed broken"),
        "passed": pl.Boolean,
    },
    "broken": _of(pl.String, "run_id system gate part id gold baseline_pred pred"),
    "ablation": {
        **_of(pl.String, "run_id variant smoothing left_out"),
        **_of(pl.Int64, "order max_vocab min_count vocabulary ngrams"),
        **_of(pl.Float64, "perplexity change"),
    },
    "documents": {
        **_of(pl.String, "run_id file"),
        "line": pl.Int64,
        "group": pl.String,
        **_of(pl.Int64, "tokens oov"),
        **_of(pl.Float64, "perplexity cross_entropy_difference"),
        **_of(pl.String, "bucket dropped"),
    },
    "cuts": {
        **_of(pl.String, "run_id group"),
        **_of(pl.Int64, "read kept dropped empty head middle tail"),
        **_of(pl.Float64, "head_cut middle_cut min_kept max_kept"),
    },
    "histogram": {
        **_of(pl.String, "run_id group"),
        **_of(pl.Float64, "low high"),
        **_of(pl.Int64, "kept dropped"),
    },
    "corpora": {
        **_of(pl.String, "run_id corpus"),
        **_of(pl.Int64, "cluster documents empty words vocabulary"),
        **_of(pl.Float64, "mean_length perplexity"),
    },
    "drift": {
        **_of(pl.String, "run_id baseline corpus"),
        **_of(pl.Float64, "cosine tfidf_cosine oov_rate length_wasserstein perplexity_wasserstein"),
    },
    "changed_ngrams": {
        **_of(pl.String, "run_id baseline corpus"),
        "n": pl.Int64,
        "ngram": pl.String,
        **_of(pl.Int64, "baseline_count count"),
        **_of(pl.Float64, "log2_ratio log_likelihood"),
    },
    "linkage": {
        "run_id": pl.String,
        **_of(pl.Int64, "cluster first second"),
        "distance": pl.Float64,
        "size": pl.Int64,
    },
    "skipped": {**_of(pl.String, "run_id file"), "line": pl.Int64, "reason": pl.String},
    "examples": _of(pl.String, "run_id system id"),
    "unmatched": {
        **_of(pl.String, "run_id system id reason detail"),
        "line": pl.Int64,
        **_of(pl.String, "gold pred"),
    },
    "worst_lines": {
        **_of(pl.String, "run_id file"),
        **_of(pl.Int64, "line tokens oov"),
        "perplexity": pl.Float64,
        "text": pl.String,
    },
    "unknown_words": {**_of(pl.String, "run_id word"), "count": pl.Int64},
    "dropped_texts": {
        **_of(pl.String, "run_id file"),
        "line": pl.Int64,
        **_of(pl.String, "group dropped"),
        "score": pl.Float64,
        "text": pl.String,
    },
}


def run_table_file(tables: Path, name: str, system: int = 0, part: int = 0) -> Path:
    return tables / name / f"{system:03d}-{part:06d}.parquet"


def scan_run_table(tables: Path, name: str) -> pl.LazyFrame:
    return scan_parquet(*sorted((tables / name).glob("[0-9]*.parquet")))


def write_run_table(tables: Path, name: str, rows: pl.DataFrame) -> None:
    save_parquet(rows, run_table_file(tables, name))
