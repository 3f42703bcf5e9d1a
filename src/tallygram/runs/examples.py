"""Whether two results are of the same examples: the one test behind every comparison.

An example is known by its id and by what it is scored against.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

# A hash of the table of counts that an example was written out from. Its number means nothing in
# another table, so that pairing the two would make up an agreement.
COUNTED_IN = "counted_in"
_SCORED_AGAINST = ("gold", "references", "weight", COUNTED_IN)


@dataclass(frozen=True)
class Overlap:
    """The ids of two sets of examples, by how they meet."""

    same: pl.Series
    changed: pl.Series  # both have the id, with other gold data
    only_first: pl.Series
    only_second: pl.Series

    @property
    def is_whole(self) -> bool:
        return not (len(self.changed) or len(self.only_first) or len(self.only_second))


def digest(examples: pl.LazyFrame, columns: Sequence[str] = _SCORED_AGAINST) -> tuple[int, int]:
    """The number of examples and a hash of them, in any order. It needs no join."""
    rows = pl.struct("id", *_values(examples.collect_schema(), columns))
    count, hashed = examples.select(pl.len(), rows.hash().bitwise_xor()).collect().row(0)
    return count, hashed or 0


def are_the_same(first: pl.LazyFrame, second: pl.LazyFrame) -> bool:
    columns = _in_both(first, second)
    return digest(first, columns) == digest(second, columns)


def overlap(first: pl.LazyFrame, second: pl.LazyFrame) -> Overlap:
    columns = _in_both(first, second)
    a, b = (
        side.select("id", gold=pl.struct(_values(side.collect_schema(), columns)).hash())
        for side in (first, second)
    )
    both = a.join(b, on="id", how="full", coalesce=True).sort("id").collect()
    ids, before, after = both["id"], both["gold"], both["gold_right"]
    return Overlap(
        same=ids.filter(before == after),
        changed=ids.filter(before != after),
        only_first=ids.filter(after.is_null()),
        only_second=ids.filter(before.is_null()),
    )


def with_ids(examples: pl.LazyFrame, ids: pl.Series) -> pl.LazyFrame:
    return examples.join(ids.to_frame("id").lazy(), "id", "semi", maintain_order="left")


def _in_both(first: pl.LazyFrame, second: pl.LazyFrame) -> list[str]:
    shared = {*first.collect_schema()} & {*second.collect_schema()}
    return [name for name in _SCORED_AGAINST if name in shared or name == COUNTED_IN]


def _values(schema: pl.Schema, columns: Sequence[str]) -> list[pl.Expr]:
    """The columns as plain values, since a category's hash depends on when it was first seen."""
    return [
        pl.col(name).cast(pl.String) if schema[name] == pl.Categorical else pl.col(name)
        for name in columns
        if name in schema
    ]
