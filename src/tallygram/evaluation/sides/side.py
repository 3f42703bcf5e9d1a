"""One side of an evaluation: its files, and which of their columns hold what."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.skips import Skip, skip_warnings
from tallygram.runs.statistics.units import CLUSTER
from tallygram.store.row_files import RowFiles

# Among a side's extras: the column that names the system of each row of a long table.
SYSTEM = "system_of_row"
# The column that tells a question's samples apart, until they are gathered into one row.
SAMPLE = "sample_of_row"
# The column that says how many examples a row stands for.
COUNT = "count"


def flattened(values: pl.Series) -> pl.Series:
    """All the values that are not null, whether they stand alone or in lists."""
    return (values.explode() if values.dtype == pl.List else values).drop_nulls()


def each_text(values: pl.Series, change: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Change every text, whether it stands alone or in a list."""
    if values.dtype == pl.List:
        return values.list.eval(change(pl.element()))
    return values.to_frame().select(change(pl.first())).to_series()


@dataclass
class Side:
    """One gold file or one system's predictions, which may be a folder of parts."""

    role: str  # gold, pred or slices
    name: str  # of the system, or of the gold file
    tables: list[Table]
    named_column: str | None = None  # the user's choice of `value`
    ids: list[str] = field(default_factory=list)  # none where rows pair by position
    is_named_by_text: bool = False  # its id is a text, such as the question, which may repeat
    value: str = ""
    extras: dict[str, str] = field(default_factory=dict)  # further columns, by our name for them
    indicators: list[str] | None = None  # where rows are 0s and 1s, the label of each place
    system: str | None = None  # whose rows it has, of a long table
    lists_examples: bool = False  # a gold side that only lists the ids; `value` is not read
    records: int = 0  # of a side without ids, once it is read; the skipped ones too

    @property
    def table(self) -> Table:
        return self.tables[0]

    @property
    def shown(self) -> str:
        more = f" and {len(self.tables) - 1} more" if len(self.tables) > 1 else ""
        return self.table.source.name + more

    @property
    def called(self) -> str:
        return f"{self.shown}, system {self.system!r}," if self.system else self.shown

    @property
    def to_check(self) -> str:
        """What a message advises checking, if the values look wrong."""
        choosable = len(self.table.columns) > 1
        return f"--{self.role}-column" if choosable else "that it is the right input"

    @property
    def warnings(self) -> list[str]:
        return [warning for table in self.tables for warning in table.warnings]

    def choice(self) -> str:
        if isinstance(self.table, PlainText):
            return f"{self.shown}, by line"
        pairing = f"id {' + '.join(map(repr, self.ids))}" if self.ids else "position"
        notes = [*self.table.notes, *(["indicator rows"] if self.indicators else [])]
        notes += [f"where {self.extras[SYSTEM]!r} is {self.system!r}"] if self.system else []
        notes += [f"clustered by {self.extras[CLUSTER]!r}"] if CLUSTER in self.extras else []
        notes += [f"counted by {self.extras[COUNT]!r}"] if COUNT in self.extras else []
        what = "its rows" if self.lists_examples else f"column {self.value!r}"
        return f"{self.shown}, {what}, by " + "; ".join([pairing, *notes])


@dataclass(frozen=True)
class ReadSide:
    """Rows of `id`, `line`, the value under the name of its role, and the extras."""

    side: Side
    rows: RowFiles
    fingerprints: list[dict[str, Any]]
    systems: Sequence["ReadSide"] = ()  # those of a long table

    @property
    def skips(self) -> list[Skip]:
        return [skip for table in self.side.tables for skip in table.skips]

    @property
    def columns(self) -> list[str]:
        return self.rows.schema.names()

    def values(self) -> Iterator[pl.Series]:
        """The gold values or predictions of all rows, in batches."""
        return (frame.to_series() for frame in self.rows.frames([self.side.role]))

    @cached_property
    def label_counts(self) -> Counter[str]:
        """How often each value occurs, alone or in a list."""
        counts: Counter[str] = Counter()
        for values in self.values():
            counts.update(dict(flattened(values).value_counts().iter_rows()))
        return counts

    def rewritten(
        self, scratch: Path, change: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> "ReadSide":
        """A copy in which `change` has been applied to each batch of rows."""
        folder = Path(tempfile.mkdtemp(prefix="rewritten-", dir=scratch))
        frames = map(change, self.rows.frames(self.columns))
        return replace(self, rows=RowFiles.write(folder, frames))


def reading_faults(sides: Sequence[ReadSide]) -> tuple[list[Skip], list[str]]:
    """What was skipped, once even where sides share a file, and the warnings of reading them."""
    skips = list(dict.fromkeys(skip for each in sides for skip in each.skips))
    return skips, [*skip_warnings(skips), *(text for each in sides for text in each.side.warnings)]
