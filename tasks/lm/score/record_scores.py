"""A perplexity as the tables of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.lm.runs import SIDE_BY_SIDE
from tallygram.lm.scoring.metrics import PerplexityMetrics
from tallygram.runs.new_run import RunTables, schema_of
from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.bootstrap import estimate
from tallygram.runs.statistics.units import sum_by_unit
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.lm.score.excerpts import commonest, worst_of

_FURTHER_FIGURES = ("perplexity_without_oov", "bits_per_byte", "top_k_accuracy")


def record_excerpts(worst: Sequence[Path], unknown: Sequence[Path], tables: RunTables) -> None:
    tables.write("worst_lines", worst_of(scan_parquet(*worst)))
    if unknown:
        tables.write("unknown_words", commonest(scan_parquet(*unknown)))


def record_scores(
    how: Resampling,
    summaries: Mapping[str, dict[str, Any]],
    lines: Mapping[str, Sequence[Path]],
    tables: RunTables,
) -> None:
    """Both mappings are by system. Of several, only the figures that compare are kept."""
    table = []
    for place, (system, summary) in enumerate(summaries.items()):
        count = _record_lines(system, place, lines[system], len(summaries) == 1, tables)
        examples = tables.scan("examples").filter(system=system)
        measures = PerplexityMetrics().measures([examples])
        [whole] = sum_by_unit([examples], measures, None, how)
        bounds: dict[str, Any] = {e.metric: (e.low, e.high) for e in estimate(whole, measures, how)}
        bounds |= {name: (None, None) for name in _FURTHER_FIGURES if name in summary}
        if len(summaries) > 1:
            bounds = {each.name: bounds[each.name] for each in SIDE_BY_SIDE if each.name in bounds}
        table += [(tables.run_id, system, None, n, summary[n], *bounds[n], count) for n in bounds]
    tables.write("metrics", pl.DataFrame(table, schema_of("metrics"), orient="row").fill_nan(None))


def _record_lines(
    system: str, place: int, lines: Sequence[Path], alone: bool, tables: RunTables
) -> int:
    # A line's length, in place of its text, shows whether two runs scored the same lines.
    # Models side by side have the same lines, whose lengths in tokens differ.
    gold = pl.col("tokens") if alone else pl.col("line")
    done = 0
    for number, path in enumerate(lines):
        rows = scan_parquet(path).collect()
        keys = {"id": pl.int_range(done + 1, done + rows.height + 1), "gold": gold}
        labels = {"run_id": pl.lit(tables.run_id), "system": pl.lit(system), **keys}
        rows = rows.select(
            *(value.cast(pl.String).alias(name) for name, value in labels.items()), pl.all()
        )
        save_parquet(rows, tables.file("examples", place, number), fast=True)
        done += rows.height
    return done
