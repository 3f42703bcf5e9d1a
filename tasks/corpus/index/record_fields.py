"""The short values beside each record's text, which an index keeps for `--by` and for ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from tallygram.inputs.columns import scalars, tidied
from tallygram.inputs.formats.json_lines import flat_fields
from tallygram.inputs.formats.table import Table

_LONGEST = 500
_FIELDS = {"line": pl.Int64, "column": pl.String, "value": pl.String}


@dataclass
class FieldReader:
    columns: dict[str, None] = field(default_factory=dict)  # all that it has seen
    unstored: set[str] = field(default_factory=set)  # those with a list or a long text

    def read(self, table: Table, text_column: str, batch: pl.DataFrame) -> pl.DataFrame:
        """From a batch of whole records, a row for each `line` and `column` that has a `value`."""
        found = [pl.DataFrame(schema=_FIELDS)]
        if batch["record"].dtype == pl.String:
            found.append(pl.DataFrame([*self._of_json(text_column, batch)], _FIELDS, orient="row"))
        else:
            for cells in self._scalar_columns(batch["record"].struct.unnest()):
                if cells.name != text_column:
                    values = scalars(table, cells.name, cells)
                    found.append(batch.select("line", column=pl.lit(cells.name), value=values))
        for name, value in table.folder_columns.items():
            found.append(batch.select("line", column=pl.lit(name), value=pl.lit(value, pl.String)))
        rows = pl.concat(found)
        self.columns |= dict.fromkeys(rows["column"].unique(maintain_order=True))
        is_long = rows["value"].str.len_chars().fill_null(0) > _LONGEST
        self.unstored |= {*rows["column"].filter(is_long)}
        rows = rows.filter(~is_long)
        return rows.with_columns(tidied(rows["value"])).drop_nulls() if rows.height else rows

    def _of_json(self, text_column: str, batch: pl.DataFrame) -> Iterator[tuple[int, str, str]]:
        for line, record in batch["line", "record"].iter_rows():
            for name, value in flat_fields(record):
                if isinstance(value, list):
                    self._leave_out(name)
                elif name != text_column:
                    yield line, name, value

    def _scalar_columns(self, cells: pl.DataFrame) -> Iterator[pl.Series]:
        for column in cells:
            if column.dtype == pl.Struct:
                inner = column.struct.unnest().select(pl.all().name.prefix(f"{column.name}."))
                yield from self._scalar_columns(inner)
            elif column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
                self._leave_out(column.name)
            else:
                yield column

    def _leave_out(self, name: str) -> None:
        self.columns[name] = None
        self.unstored.add(name)
