"""Summing examples' statistics into the units that are resampled, slice by slice.

In a small slice each example is a unit, which gives the ordinary bootstrap. A large slice is dealt
at random into a fixed number of units. Their sums are independent as the examples are, so they
give the same interval at a cost that does not grow with the data. Where examples have clusters,
each cluster takes an example's place in all this.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.runs.settings.gates import Resampling
from tallygram.runs.statistics.measure import Floats, Measure

# The examples' column that names the group which each is resampled with, if they have one.
CLUSTER = "cluster"
MOST_UNITS = 2000
_FEWEST_UNITS = 200
_ENOUGH_EXAMPLES = 30
# Statistics held at once, over all units.
_CELLS = 15_000_000
_BATCH_ROWS = 500_000


@dataclass(frozen=True)
class SliceSums:
    name: str | None
    examples: int
    # For each measure: sums by system, unit and statistic.
    sums: list[Floats]
    # For each system: what `Measure.exact` gave.
    exact: list[dict[str, float]]
    # How many clusters of equal size would say as much as its own do, if it has clusters.
    clusters: float | None = None

    @property
    def few_draws(self) -> float | None:
        """Its clusters, or its examples if they are too few for a plain bootstrap."""
        return self.clusters or (self.examples if self.examples < _ENOUGH_EXAMPLES else None)


def slice_column(by: str) -> str:
    return f"by_{by}"


def slice_name(by: str | None) -> pl.Expr:
    if by is None:
        return pl.lit(None, pl.String).alias("slice")
    return (pl.lit(f"{by}=") + pl.col(slice_column(by)).fill_null("(missing)")).alias("slice")


def sum_by_unit(
    systems: Sequence[pl.LazyFrame], measures: Sequence[Measure], by: str | None, how: Resampling
) -> Iterator[SliceSums]:
    """`systems` hold the same ids, and an id falls in the same unit for each of them.

    Slices come in no order of their names: those with as many units come together, so that they
    share their resamples' weights.
    """
    width = sum(measure.width for measure in measures) * len(systems)
    most = min(max(_CELLS // width, _FEWEST_UNITS), MOST_UNITS) if how.resamples else 1
    names = slice_name(by).fill_null("")
    systems, clustered = _clustered_alike(systems)
    sizes = _sizes(systems[0].with_columns(names), by, clustered).sort("slice").collect()
    sizes = sizes.with_columns(
        turn=pl.col("draws").clip(0, most).cum_sum() // max(_CELLS // width, 1)
    )

    exact = [[m.exact(system.with_columns(names)) for m in measures] for system in systems]

    for chosen in sizes.partition_by("turn"):
        small = chosen.filter(pl.col("draws") <= most)["slice"].implode()
        draw = pl.col(CLUSTER if clustered else "id").hash(how.seed)
        key = pl.when(names.is_in(small)).then(draw).otherwise(draw % most)
        if by is None:
            key = draw if sizes["draws"][0] <= most else draw % most
        keys = [names, (key if most > 1 else pl.lit(0)).alias("key")]
        keyed = [system.with_columns(keys) for system in systems]
        if by is not None:
            keyed = [rows.filter(names.is_in(chosen["slice"].implode())) for rows in keyed]
        on = ["key"] if by is None else ["slice", "key"]
        distinct = (
            keyed[0].select(on).head(1)
            if by is None and most == 1
            else keyed[0].select(on).unique()
        )
        units = distinct.sort(on).with_row_index("unit").collect()
        sums = [np.zeros((len(systems), units.height, measure.width)) for measure in measures]
        for system, rows in enumerate(keyed):
            needed = [
                (measure, part[system])
                for measure, part in zip(measures, sums, strict=True)
                if how.resamples or not measure.only_for_resamples
            ]
            _add_up(rows, units, needed)

        counts = [units.height] if by is None else units["slice"].rle().struct["len"].to_list()
        ends = np.cumsum(counts)
        own_sizes = chosen.select("slice", "len", "clusters").rows()
        for count, end, (name, size, clusters) in sorted(zip(counts, ends, own_sizes, strict=True)):
            own = [dict(ChainMap(*(found.get(name, {}) for found in each))) for each in exact]
            parts = [part[:, end - count : end] for part in sums]
            yield SliceSums(name or None, size, parts, own, clusters)


def _clustered_alike(systems: Sequence[pl.LazyFrame]) -> tuple[Sequence[pl.LazyFrame], bool]:
    """A baseline may have been stored without clusters, or with others. The last ones count."""
    having = [each for each in systems if CLUSTER in each.collect_schema()]
    if not having:
        return systems, False
    clusters = having[-1].select("id", CLUSTER)
    digest = pl.struct("id", CLUSTER).hash().bitwise_xor()

    def alike(rows: pl.LazyFrame) -> pl.LazyFrame:
        # Most often they are equal, which is far cheaper to see than to make so.
        if rows is having[-1] or (
            CLUSTER in rows.collect_schema()
            and rows.select(digest).collect().equals(clusters.select(digest).collect())
        ):
            return rows
        return rows.drop(CLUSTER, strict=False).join(clusters, "id", "left", maintain_order="left")

    return [*map(alike, systems)], True


def _sizes(rows: pl.LazyFrame, by: str | None, clustered: bool) -> pl.LazyFrame:
    """Each slice's examples, its independent `draws`, and Kish's effective number of clusters."""
    if clustered:
        size = pl.col("len").cast(pl.Float64)
        return (
            rows.group_by("slice", CLUSTER)
            .len()
            .group_by("slice")
            .agg(pl.sum("len"), draws=pl.len(), clusters=size.sum() ** 2 / (size**2).sum())
        )
    counted = rows.select(pl.lit("").alias("slice"), pl.len())
    counted = counted if by is None else rows.group_by("slice").len()
    return counted.with_columns(draws="len", clusters=None)


def _add_up(
    rows: pl.LazyFrame, units: pl.DataFrame, sums: Sequence[tuple[Measure, Floats]]
) -> None:
    columns = dict.fromkeys(column for measure, _ in sums for column in measure.columns)
    if units.height == 1 and "slice" not in units.columns:
        rows = rows.with_columns(unit=pl.lit(0))
    else:
        rows = rows.join(units.lazy(), on=units.drop("unit").columns, maintain_order="left")
    for batch in rows.select("unit", *columns).collect_batches(chunk_size=_BATCH_ROWS):
        unit = batch["unit"].cast(pl.Int64).to_numpy()
        for measure, part in sums:
            measure.add(batch, unit, part)
