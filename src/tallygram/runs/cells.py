"""How an example's cells are shown: lists as one text, and the columns that `--show` keeps."""

from collections.abc import Iterable

import polars as pl


def spelled_out(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.cast({pl.Categorical: pl.String}).with_columns(
        pl.col(pl.List(pl.String)).list.join(" ")
    )


SHOWN = "show_"


def shown_columns(columns: Iterable[str]) -> dict[str, str]:
    """The user's name for each, by its name in `examples`."""
    return {name: name.removeprefix(SHOWN) for name in columns if name.startswith(SHOWN)}
