"""Opening stored folders and shards to SQL."""

import glob
import warnings
import weakref
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from tallygram.command.errors import InputError, TallygramWarning
from tallygram.inputs.sources import has_files_to_read
from tallygram.runs.folders import holds_reports, reports_under
from tallygram.runs.run import Warn
from tallygram.sql.browse import connect_with
from tallygram.sql.corpus.views import count_views, index_views, vector_views
from tallygram.sql.engine import Connection
from tallygram.sql.lm.views import model_views
from tallygram.sql.row_views import RowFiles, rows_view
from tallygram.sql.runs.views import report_views
from tallygram.sql.views import Views
from tallygram.store.folders import COUNTS, DRAFT_FOLDER, INDEX, MANIFEST, VECTOR_SET, kind_of
from tallygram.store.table_sets import hold_tables
from tallygram.store.url_names import with_urls

_VIEWS = {"model": model_views, VECTOR_SET: vector_views, COUNTS: count_views}


def _warn_in_python(text: str) -> None:
    warnings.warn(with_urls(text), TallygramWarning, stacklevel=2)


def connect(
    folder: Path, attach: Iterable[tuple[str, Path]] = (), warn: Warn = _warn_in_python
) -> Connection:
    """Open the views that the manifests describe. A folder's own views.sql is never run."""
    held: list[object] = []  # locks and copies, which last as long as the connection
    attached: dict[str, Views] = {}
    for name, other in attach:
        if name.casefold() in ("main", *map(str.casefold, attached)):
            raise InputError(f"the name {name!r} is taken; attach {other} under another")
        attached[name] = _views_of(other, held, warn)
    connection = connect_with(_views_of(folder, held, warn), attached)
    weakref.finalize(connection, held.clear)
    return connection


def _views_of(path: Path, held: list[object], warn: Warn) -> Views:
    if path.is_file():
        rows = _rows_of_file(path) or _rows_of_shards(path, held, warn)
        return {"rows": rows, path.stem: rows}
    if not path.exists() and glob.escape(str(path)) == str(path):
        raise InputError(f"{path} does not exist; give a model, a report, a table's file or shards")
    found = kind_of(path)
    if found == INDEX:
        # Imported here, so that other queries do not wait for Polars.
        from tallygram.corpus.index.stored_index import Index
        from tallygram.sql.index_macros import index_macros

        index = Index(path)
        return index_views(index.manifest, path.absolute()) | index_macros(index)
    if (path / MANIFEST).exists() and found != "report":
        kind = str(found) if found in _VIEWS else "model"
        manifest, listing, lock = hold_tables(path, kind)
        held.append(lock)
        listing.verify()
        return _VIEWS[kind](manifest, path.absolute())
    if names_shards(path):
        return {"rows": _rows_of_shards(path, held, warn)}
    return report_views(reports_under(path, warn))


def names_shards(path: Path) -> bool:
    """Whether it is a glob, or a folder of files. A stored folder's tables are never shards."""
    if not path.is_dir():
        return not path.exists()
    if any((path / name).exists() for name in (MANIFEST, DRAFT_FOLDER, "views.sql")):
        return False
    return not holds_reports(path) and has_files_to_read(path)


def _rows_of_file(path: Path) -> str | None:
    """The query of a file that DuckDB reads alone, and so without waiting for Polars."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", ".parquet"):
        return None
    return rows_view([RowFiles([path.absolute()], is_json=suffix != ".parquet")])


def _rows_of_shards(path: Path, held: list[object], warn: Warn) -> str:
    from tallygram.inputs.shard_rows import ShardRows

    shards = ShardRows(path)
    held.append(shards)
    for warning in shards.warnings:
        warn(warning)
    alike = groupby(shards.files, lambda file: (file.format, file.folder_columns))
    return rows_view(
        [
            RowFiles([file.path for file in files], format == "jsonl", folder_columns)
            for (format, folder_columns), files in alike
        ]
    )
