"""Tables of cells under a header, as people and spreadsheets save them.

Titles above the header, empty rows and columns and repeats of the header are passed over. Every
cell is text, and an empty one is the empty text.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tallygram.inputs.formats.table import Table, without_trailing_blanks
from tallygram.inputs.names import INDEX, folded

Record = tuple[int, list[str]]  # its first line, and its cells

SAMPLE_RECORDS = 100
_BATCH_CHARACTERS = 4 << 20


@dataclass(frozen=True)
class Header:
    line: int  # data begins after it
    cells: list[str]
    places: dict[int, str]  # the columns that have a name or any content
    given: bool
    names_recur: bool = False  # whether any name is also a value
    could_be_data: bool = False  # whether each name is also a value of its own column


class Grid(Table):
    @abstractmethod
    def sample(self) -> list[Record]:
        """The first records."""

    @abstractmethod
    def rows(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        """The data below the header."""

    @property
    def has_certain_header(self) -> bool:  # type: ignore[override]
        return not self.header.given or any(map(self.is_known_name, self.header.cells))

    @property
    def own_columns(self) -> list[str]:
        return list(self.header.places.values())

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        by_name = {name: place for place, name in self.header.places.items()}
        rows = self.rows({name: by_name[column] for name, column in wanted.items()})
        return without_trailing_blanks(rows, next(iter(wanted))) if len(by_name) == 1 else rows

    def whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        self._refuse_late_columns()
        return super().whole_batches(wanted)

    def _refuse_late_columns(self) -> None:
        """Stop at content in a column that looked empty, since whole records would lose it."""
        header = self.header
        unused = {str(at): at for at in range(len(header.cells)) if at not in header.places}
        if not unused:
            return
        for batch in self.rows(unused):
            filled = batch.filter(pl.any_horizontal(pl.col(*unused).str.strip_chars() != ""))
            if filled.height:
                problem = "a column without a name has its first value here; name every column"
                raise self.fault(filled["line"][0], problem)

    @cached_property
    def header(self) -> Header:
        records = [(line, cells) for line, cells in self.sample() if _filled(cells)]
        if not records:
            return Header(0, [], {}, given=False)
        given = not self.reading.no_header
        if given:
            index = self._header_index(records)
            line, cells = records[index]
            self._check_rows_above(records, index)
        else:
            index, line = -1, 0
            cells = [str(place) for place in range(1, len(records[0][1]) + 1)]
        below = [row for _, row in records[index + 1 :]]
        used = {place for row in below for place, cell in enumerate(row) if cell.strip()}
        places = {
            place: cell.strip() or f"column {place + 1}"
            for place, cell in enumerate(cells)
            if (given and cell.strip()) or place in used
        }
        if given and 0 in places and len(places) > 1 and not cells[0].strip():
            places[0] = INDEX  # pandas leaves the cell above its index empty
        others = [row for row in below if row != cells or len(places) == 1]
        later = {(place, cell) for row in others for place, cell in enumerate(row)}
        names = {(place, cell) for place, cell in enumerate(cells) if cell}
        names_recur = not {cell for _, cell in later}.isdisjoint(cell for _, cell in names)
        return Header(line, cells, places, given, names_recur, could_be_data=names <= later)

    def _check_rows_above(self, records: list[Record], index: int) -> None:
        """Stop unless the rows above the header, which is at `index`, are plainly titles."""
        line, header = records[index]
        if index:
            self.notes[f"header on {self.unit} {line}"] = None
        below = [cells for _, cells in records[index + 1 :]]
        doubtful = [at for at, cells in records[:index] if _may_be_data(cells, header, below)]
        if doubtful and not self.reading.skip_titles:
            raise self.fault(
                doubtful[0],
                f"this looks like data, but the header seems to be {self.unit} {line}; move the "
                "header to the top, or pass --skip-titles to leave out the rows above it, or "
                "--no-header if every row is data",
            )

    def names_its_columns(self) -> bool:
        """Whether the header is plainly one, as against data that holds a word such as `text`."""
        cells = [cell for cell in self.header.cells if cell.strip()]
        known = [folded(cell) for cell in cells if self.is_known_name(cell)]
        plain = len(known) > 1 or len(known) == len(cells) or "id" in known
        return plain and not self.header.names_recur

    def _header_index(self, records: list[Record]) -> int:
        filled = [_filled(cells) for _, cells in records]
        known = [sum(map(self.is_known_name, cells)) for _, cells in records[:20]]
        candidates = []
        for index, count in enumerate(known):
            narrower_above = all(size < filled[index] for size in filled[:index])
            after_gap = 0 < index < 6 and records[index][0] > records[index - 1][0] + 1
            with_id = count > 1 and "id" in map(folded, records[index][1])
            if count and (narrower_above or after_gap or with_id):
                candidates.append(index)
        # A title may be a known name too, but then it stands alone.
        if candidates:
            alone = filled[candidates[0]] == 1
            return next((i for i in candidates if alone and known[i] > 1), candidates[0])
        # A title is one cell. pandas leaves the cell above its index empty.
        title = [
            size == 1 < max(filled) and cells[0].strip()
            for size, (_, cells) in zip(filled, records, strict=True)
        ]
        return next(index for index, is_title in enumerate(title) if not is_title)

    def is_data(self, line: int, cells: list[str]) -> bool:
        """Whether a record below the header is data. Pads `cells` if only unused ones lack."""
        header = self.header
        width, needed = len(header.cells), max(header.places) + 1
        if not _filled(cells):
            cells.extend([""] * (width - len(cells)))
            return len(header.places) == 1 and line not in self.skipped
        if len(cells) < needed or _filled(cells[width:]):
            problem = f"{len(cells)} cells where the header has {width}; {self.ragged_advice()}"
            self.reject(line, "wrong number of cells", problem)
            return False
        if header.given and len(header.places) > 1 and cells[:needed] == header.cells[:needed]:
            if header.could_be_data and "id" not in map(folded, cells):
                return True
            self.notes["repeats of the header left out"] = None
            return False
        if len(cells) < width:
            cells.extend([""] * (width - len(cells)))
        return True

    def ragged_advice(self) -> str:
        return "give every column a name"

    def frames(
        self, records: Iterable[Record], places: Mapping[str, int]
    ) -> Iterator[pl.DataFrame]:
        rest = (r for r in records if r[0] > self.header.line and self.is_data(*r))
        while True:
            lines, rows, size = [], [], 0
            for line, cells in rest:
                lines.append(line)
                rows.append(cells)
                size += sum(map(len, cells)) + 8 * len(cells)
                if size > _BATCH_CHARACTERS:
                    break
            if not rows:
                return
            columns = {name: [row[place] for row in rows] for name, place in places.items()}
            yield pl.DataFrame({"line": lines, **columns})


def _may_be_data(cells: list[str], header: list[str], below: list[list[str]]) -> bool:
    """Whether a row is as full as the header, or begins as a row of the data does."""
    place, first = next((place, cell.strip()) for place, cell in enumerate(cells) if cell.strip())
    if _shape(first) in {_shape(row[place]) for row in below if row[place:]}:
        return True
    is_remark = first.startswith("#") or first.endswith(":")  # such as `Model:,bert`
    return _filled(cells) >= _filled(header) and not is_remark


def _shape(cell: str) -> str:
    return re.sub("[0-9]+", "0", cell.strip())


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell and not cell.isspace())
