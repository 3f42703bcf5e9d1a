"""A folder that `count` wrote, opened for reading."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.options import suggestion
from tallygram.command.urls import as_named
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.corpus.views import count_views
from tallygram.sql.engine import select
from tallygram.sql.views import names_of
from tallygram.sql.working import frame_of
from tallygram.store.folders import COUNTS
from tallygram.store.table_sets import hold_tables, stored_facts


class Counts:
    """N-grams as text, with their counts in each source."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).absolute()
        self._manifest, self._listing, self._lock = hold_tables(Path(folder), COUNTS)
        self._views = count_views(self._manifest, self._folder)

    def __repr__(self) -> str:
        return f"Counts({as_named(self)!r})"

    def __fspath__(self) -> str:
        return str(self._folder)

    def info(self) -> dict[str, Any]:
        """Settings, sizes and views, as `tallygram info --json` prints them."""
        parquet = str(self._listing.folder / "counts")
        facts = stored_facts(self._manifest)
        return {"kind": COUNTS, **facts, "parquet": parquet, "views": names_of(self._views)}

    def table(self, view: str) -> pl.DataFrame:
        names = names_of(self._views)
        if view not in names:
            raise InputError(f"{self._folder} has no {view!r}; {suggestion(view, names)}")
        self._listing.verify()
        with connect_with(self._views, {}) as database, explained(f"reading {view}"):
            return frame_of(database, select("corpus/sorted_view"), view=view)
