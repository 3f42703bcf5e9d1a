"""What every file format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

import polars as pl

from tallygram.config.shared import Reading
from tallygram.errors import InputError
from tallygram.text.sources import Source


class Table(ABC):
    # What a record's number counts, in messages.
    unit = "line"
    # Whether rows have no ids, and so pair by position.
    positional = False
    # False where the first row might be data, so that only known names prove it a header.
    has_certain_header = True

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source = source
        self.reading = reading

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The column names; none if the file is empty."""

    @abstractmethod
    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """Frames of each record's `line`, and of column `wanted[name]` under `name`."""

    @property
    def rows_called(self) -> str:
        return f"{self.unit}s"

    def has_column(self, name: str) -> bool:
        try:
            return name in self.columns
        except InputError:  # not of this format after all
            return False

    def fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.source.name}, {self.unit} {line}: {problem}")


def numbered(frame: pl.DataFrame, first_line: int) -> pl.DataFrame:
    return frame.with_columns(line=pl.int_range(first_line, first_line + frame.height))
