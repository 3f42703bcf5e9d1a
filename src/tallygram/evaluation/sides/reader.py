"""What a kind of evaluation decides about reading its sides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import polars as pl

from tallygram.evaluation.settings.shared import ClassSettings, EvalSettings
from tallygram.evaluation.sides.formats import open_side, settle_plain_files
from tallygram.evaluation.sides.label_names import read_label_names
from tallygram.evaluation.sides.logs import (
    choose_text_column,
    has_listed_responses,
    recognize_logs,
    refuse_other_targets,
)
from tallygram.evaluation.sides.misreads import Sign
from tallygram.evaluation.sides.pairing import settle_pairing
from tallygram.evaluation.sides.side import ReadSide, Side
from tallygram.inputs.columns import as_text
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.list_cells import parsed_lists
from tallygram.inputs.sources import Source, find_sources

OwnSettings = TypeVar("OwnSettings", bound=EvalSettings)


@dataclass
class SideReader(Generic[OwnSettings]):
    settings: OwnSettings
    scratch: Path

    # Column names that may hold the values of either side.
    usual_columns: ClassVar[tuple[str, ...]]
    signs: ClassVar[tuple[Sign, ...]]
    # What --by may name without such a column, since `settle_rows` then makes it.
    made_slices: ClassVar[tuple[str, ...]] = ()
    # What a batch calls the side's column. Only as `text` may that be joined from several.
    value_name: ClassVar[str] = "value"

    def unmarked_format(self, role: str) -> type[Table]:
        """Choose the format of a file whose name and content imply none."""
        column = self.settings.gold_column if role == "gold" else self.settings.pred_column
        return CsvTable if column or self.settings.id or not self.settings.pred else PlainText

    def open(self, source: Source, role: str, otherwise: type[Table]) -> Table:
        return open_side(source, role, self.settings, otherwise)

    def settle_own_format(self, side: Side) -> None:
        """Correct a side's format, as far as its own files show it."""
        recognize_logs(side, self.settings)
        choose_text_column(side, self.settings)
        if has_listed_responses(side):
            self.settings = replace(self.settings, list_cells="samples")

    def settle_formats(self, sides: Sequence[Side]) -> None:
        """Correct the sides' formats, before any column is chosen."""
        settle_plain_files(sides)

    def value_column(self, side: Side) -> str | None:
        """The side's column, where the kind knows it better than the usual names do."""
        return None

    def settle_ids(self, sides: Sequence[Side]) -> None:
        """Decide how the sides' rows pair."""
        settle_pairing(sides, self.settings)
        for side in sides[1:]:
            if side.role == "pred" and side.value.startswith("response"):
                refuse_other_targets(sides[0], side)

    def settle_values(self, sides: Sequence[Side]) -> None:
        """Decide how to read the chosen columns. It may replace `settings`, and add `extras`."""

    def ids(self, ids: pl.Series) -> pl.Series:
        """A batch's ids, as they pair."""
        return ids

    def usable(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch without the records that it rejects."""
        return batch

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        """The batch's `value` as text, or as lists of text."""
        values = as_text(table, side.value, batch["value"])
        if self.settings.list_cells in ("list", "set") and values.dtype == pl.String:
            return parsed_lists(values)
        return values

    def with_extra(
        self, side: Side, table: Table, batch: pl.DataFrame, name: str
    ) -> pl.DataFrame | None:
        """The batch with this one of the side's `extras` read, unless it is read as usual."""
        return None

    def settle_rows(self, sides: Sequence[ReadSide]) -> list[ReadSide]:
        """Decide what only all the rows can tell. `sides` are the gold and then the systems.

        It may replace `settings`, and return sides that are `rewritten`.
        """
        return list(sides)


def class_names(settings: ClassSettings, scratch: Path) -> dict[str, str]:
    """Read --label-names by number, also as pandas writes one in a column of floats."""
    sources = find_sources([settings.label_names], scratch) if settings.label_names else []
    names = read_label_names(sources[0], settings.encoding) if sources else {}
    return {f"{number}.0": name for number, name in names.items()} | names
