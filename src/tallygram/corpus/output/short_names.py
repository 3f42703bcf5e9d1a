"""Corpora's names for people to read. The stored tables keep the whole ones."""

import re
from collections.abc import Sequence
from itertools import takewhile

import polars as pl


def with_short_names(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Less the folder that all share. A pattern keeps the folder before its first wildcard."""
    fixed = [re.sub(r"[^/]*/[^/]*[*?].*|/$", "", name) for name in names]
    levels = zip(*(name.split("/")[:-1] for name in fixed), strict=False)
    folder = "/".join(level[0] for level in takewhile(lambda level: len({*level}) == 1, levels))
    columns = pl.selectors.by_name("baseline", "corpus", require_all=False)
    return rows.with_columns(columns.str.strip_prefix(f"{folder}/")) if folder else rows
