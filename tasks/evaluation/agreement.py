"""How each metric correlates with people's scores, over rows and over systems."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.evaluation.metrics.correlation import Correlations, correlations
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.sides.join import Evaluation
from tallygram.store.table_files import scan_parquet

_FEWEST_SYSTEMS = 3
# Means that differ only by the order of their additions must rank as ties.
_SIGNIFICANT_DIGITS = 12


def measure_agreement(evaluation: Evaluation, examples: Mapping[str, Sequence[Path]]) -> list[str]:
    """Write the run's `agreement` table, and return warnings."""
    evaluator, warnings = evaluation.evaluator, []
    systems = {name: scan_parquet(*files) for name, files in examples.items()}
    figures = evaluation.tables.scan("metrics").filter(pl.col("slice").is_null()).collect()
    used = {*figures["metric"], evaluator.example_score}
    names = [m.name for m in evaluator.declarations() if m.name in used and m.direction]

    found = [(name, "row", *each) for name, each in _by_row(evaluator, names, [*systems.values()])]
    if len(systems) > 1 and "human" in evaluation.gold.columns:
        warnings.append(
            f"--human {evaluation.settings.human} is a column of the gold data, so all systems "
            "share its scores and are not ranked by them; put each system's own scores in its "
            "predictions"
        )
    elif len(systems) >= _FEWEST_SYSTEMS:
        found += [(name, "system", *each) for name, each in _by_system(figures, names, systems)]
        counts = (rows.select(pl.col("human").null_count()) for rows in systems.values())
        unrated = sum(count.item() for count in pl.collect_all(counts))
        if unrated:
            warnings.append(
                f"{unrated:,} rows have no --human score, so they count in their system's "
                "figures but not in the mean score that those are correlated with"
            )
    if not found:
        warnings.append(
            "--human gives no correlation, because no metric here has a figure for each row; "
            f"evaluate {_FEWEST_SYSTEMS} systems or more to correlate their figures"
        )
    columns = ["metric", "level", *Correlations._fields]
    table = pl.DataFrame(found, columns, orient="row", infer_schema_length=None)
    evaluation.tables.write("agreement", table)
    return warnings


def _by_row(
    evaluator: Evaluator, names: Sequence[str], systems: Sequence[pl.LazyFrame]
) -> Iterator[tuple[str, Correlations]]:
    schema = systems[0].collect_schema()
    usable = {name for name, kind in schema.items() if kind.is_numeric() or kind == pl.Boolean}
    for name in names:
        column = evaluator.example_column(name)
        if name == "accuracy" and column not in usable:
            column = "correct"
        if column in usable:
            own = pl.col(column).cast(pl.Float64).alias("value")
            pooled = pl.concat(rows.select(own, "human") for rows in systems).collect()
            yield name, correlations(*pooled)


def _by_system(
    figures: pl.DataFrame, names: Sequence[str], systems: Mapping[str, pl.LazyFrame]
) -> Iterator[tuple[str, Correlations]]:
    means = {name: rows.select(pl.mean("human")).collect().item() for name, rows in systems.items()}
    human = pl.col("system").replace_strict(means, return_dtype=pl.Float64)
    for name in names:
        pairs = figures.filter(metric=name).select("value", human)
        if pairs.height:
            found = correlations(*pairs.select(pl.all().round_sig_figs(_SIGNIFICANT_DIGITS)))
            # Any two points lie on a line.
            enough = found.n >= _FEWEST_SYSTEMS
            yield name, found if enough else Correlations(None, None, None, found.n)
