"""The view `rows` of users' own files, in which no whole number is rounded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tallygram.sql.browse import explained
from tallygram.sql.engine import (
    Connection,
    identifier,
    literal,
    open_database,
    read_json_lines,
    read_parquet,
)

# A DOUBLE holds every whole number of up to 15 digits.
_LONG_NUMBER = "-?[0-9]{16,}"


@dataclass(frozen=True)
class RowFiles:
    """Files that one table function reads."""

    paths: Sequence[Path]
    is_json: bool
    folder_columns: Mapping[str, str | None] = field(default_factory=dict)

    def select(self, types: Mapping[str, str] | None = None, as_text: Sequence[str] = ()) -> str:
        """To read some columns `as_text`, the `types` of all must be known."""
        own = [name for name in as_text if name in (types or {})]
        columns = ["*"]
        if self.is_json:
            forced = {**(types or {}), **dict.fromkeys(own, "VARCHAR")}
            rows = read_json_lines(*self.paths, types=forced if own else None)
        else:
            rows = read_parquet(Path(), *self.paths, by_name=True)
            casts = [f"{identifier(name)}::varchar as {identifier(name)}" for name in own]
            columns = [f"* replace ({', '.join(casts)})"] if own else columns
        for name, value in self.folder_columns.items():
            spelled = "null" if value is None else literal(value)
            columns.append(f"{spelled}::varchar as {identifier(name)}")
        return f"select {', '.join(columns)} from {rows}"


def rows_view(groups: Sequence[RowFiles]) -> str:
    """A column is text if it would be a DOUBLE, and has a whole number too long for that."""
    if len(groups) == 1 and not groups[0].is_json:
        return groups[0].select()
    with open_database() as database, explained("opening the tables"):
        types = [_types(database, RowFiles(each.paths, each.is_json)) for each in groups]
        fractional = {name for own in types for name in own if own[name] in ("DOUBLE", "FLOAT")}
        as_text: list[str] = []
        for group, own in zip(groups, types, strict=True):
            doubtful = [n for n in fractional & {*own} if group.is_json or "INT" in own[n]]
            as_text += _with_long_numbers(database, group.select(own, doubtful), doubtful)
    as_text = sorted({*as_text})
    return _union([group.select(own, as_text) for group, own in zip(groups, types, strict=True)])


def _types(database: Connection, files: RowFiles) -> dict[str, str]:
    rows = database.sql(files.select())
    return dict(zip(rows.columns, map(str, rows.types), strict=True))


def _with_long_numbers(database: Connection, rows: str, columns: Sequence[str]) -> list[str]:
    if not columns:
        return []
    tests = (f"bool_or({identifier(name)} similar to '{_LONG_NUMBER}')" for name in columns)
    [found] = database.sql(f"select {', '.join(tests)} from ({rows})").fetchall()
    return [name for name, is_long in zip(columns, found, strict=True) if is_long]


def _union(queries: Sequence[str]) -> str:
    """By halves, since DuckDB limits the depth of a query."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])})\nunion all by name\n({_union(queries[half:])})"
