"""The texts that records hold beside their own, in any column and at any depth."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from tallygram.inputs.formats.json_lines import parse_json

_TEXTS = {"place": pl.Int64, "column": pl.String, "text": pl.String}


def other_texts(batch: pl.DataFrame) -> pl.DataFrame:
    """List what each `record` holds beside its `text`, with the record's place in the batch."""
    if batch["record"].dtype == pl.String:
        rows = [
            (place, column, text)
            for place, (own, record) in enumerate(batch.select("text", "record").iter_rows())
            for column, cell in parse_json(record.encode()).items()
            if cell != own
            for text in _json_strings(cell)
        ]
        texts = pl.DataFrame(rows, _TEXTS, orient="row")
    else:
        found = [pl.DataFrame(schema=_TEXTS)]
        for cells in batch["record"].struct.unnest():
            column = pl.select(place=pl.int_range(len(cells)), column=pl.lit(cells.name))
            found += _typed_strings(column.with_columns(text=cells))
        texts = pl.concat(found).sort("place", maintain_order=True)
    return texts.filter(pl.col("text") != batch["text"].gather(texts["place"]))


def _json_strings(cell: Any) -> Iterator[str]:
    if isinstance(cell, str):
        yield cell.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
    elif isinstance(cell, dict | list):
        for part in cell.values() if isinstance(cell, dict) else cell:
            yield from _json_strings(part)


def _typed_strings(cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    kind = cells["text"].dtype
    if kind == pl.Struct:
        for field in cells["text"].struct.unnest():
            yield from _typed_strings(cells.with_columns(text=field))
    elif kind in (pl.List, pl.Array):
        yield from _typed_strings(cells.explode("text"))
    elif kind in (pl.String, pl.Categorical, pl.Enum):
        yield cells.cast({"text": pl.String})
