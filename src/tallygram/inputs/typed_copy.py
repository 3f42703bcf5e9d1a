"""Tables of text cells, such as CSV files, as Parquet with a type for each column."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tallygram.inputs.formats.table import Table

# 007 is a name, and so is a number too long to keep its digits.
_FORMS: dict[str, type[pl.DataType]] = {
    r"-?(0|[1-9][0-9]{0,17})": pl.Int64,
    r"-?((0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]+)?|inf|NaN)": pl.Float64,
    "(?i)true|false": pl.Boolean,
}


def save_as_texts(table: Table, folder: Path) -> list[Path]:
    """Save its rows, with their folders' columns, in Parquet files of which the first is empty."""
    folder.mkdir()
    parts = [folder / "0.parquet"]
    pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String)).write_parquet(parts[0])
    fixed = [pl.lit(value, pl.String).alias(key) for key, value in table.folder_columns.items()]
    for batch in table.whole_batches({}):
        parts.append(folder / f"{len(parts)}.parquet")
        cells = batch["record"].struct.unnest().with_columns(fixed)
        cells.with_columns((~pl.selectors.nested()).cast(pl.String)).write_parquet(parts[-1])
    return parts


def save_typed(parts: Sequence[Path], target: Path) -> None:
    rows = pl.concat([pl.scan_parquet(part, glob=False) for part in parts], how="diagonal")
    width = len(rows.collect_schema())
    rows.select(_typed(rows, place) for place in range(width)).sink_parquet(target)


def _typed(rows: pl.LazyFrame, place: int) -> pl.Expr:
    cells = pl.nth(place).str.strip_chars().replace("", None)
    for form, kind in _FORMS.items():
        fits = cells.str.contains(f"^({form})$")
        if rows.select(fits.all() & fits.any()).collect().item():
            return cells.str.to_lowercase() == "true" if kind == pl.Boolean else cells.cast(kind)
    return pl.nth(place)
