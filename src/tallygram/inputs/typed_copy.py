"""A CSV file as Parquet, read as every command reads it, with a type for each column."""

import shutil
import tempfile
import weakref
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.values import Input
from tallygram.inputs.formats import open_table
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import find_sources

# 007 is a name, and so is a number too long to keep its digits.
_FORMS: dict[str, type[pl.DataType]] = {
    r"-?(0|[1-9][0-9]{0,17})": pl.Int64,
    r"-?((0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]+)?|inf|NaN)": pl.Float64,
    "(?i)true|false": pl.Boolean,
}


class TypedCopy:
    """The Parquet `file` is deleted once nothing refers to this object."""

    def __init__(self, path: Path) -> None:
        folder = Path(tempfile.mkdtemp(prefix="tallygram-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        table = open_table(find_sources([Input(str(path))], folder)[0], Reading())
        if not table.columns:
            raise InputError(f"{path} is empty; give a table with a header")
        texts = pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
        parts = [folder / "0.parquet"]
        texts.write_parquet(parts[0])
        for batch in table.whole_batches({}):
            parts.append(folder / f"{len(parts)}.parquet")
            batch["record"].struct.unnest().cast(pl.String).write_parquet(parts[-1])
        rows = pl.scan_parquet(parts, glob=False)
        self.file, self.warnings = folder / "typed.parquet", [*table.warnings]
        rows.select(_typed(rows, place) for place in range(texts.width)).sink_parquet(self.file)


def _typed(rows: pl.LazyFrame, place: int) -> pl.Expr:
    cells = pl.nth(place).str.strip_chars().replace("", None)
    for form, kind in _FORMS.items():
        fits = cells.str.contains(f"^({form})$")
        if rows.select(fits.all() & fits.any()).collect().item():
            return cells.str.to_lowercase() == "true" if kind == pl.Boolean else cells.cast(kind)
    return pl.nth(place)
