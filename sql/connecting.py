"""Opening stored folders to SQL."""

import warnings
import weakref
from collections.abc import Iterable
from pathlib import Path

from tallygram.command.errors import InputError, TallygramWarning
from tallygram.runs.folders import reports_under
from tallygram.runs.run import Warn
from tallygram.sql.browse import connect_with
from tallygram.sql.corpus.views import count_views, vector_views
from tallygram.sql.engine import Connection, read_json_lines, read_parquet
from tallygram.sql.lm.views import model_views
from tallygram.sql.runs.views import report_views
from tallygram.sql.views import Views
from tallygram.store.folders import COUNTS, MANIFEST, VECTOR_SET, kind_of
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
    if path.is_file() and (rows := _rows_of_file(path, held, warn)):
        return {"rows": rows, path.stem: rows}
    if not path.exists():
        raise InputError(f"{path} does not exist; give a model, a report or a table's file")
    found = kind_of(path)
    if (path / MANIFEST).exists() and found != "report":
        kind = str(found) if found in _VIEWS else "model"
        manifest, listing, lock = hold_tables(path, kind)
        held.append(lock)
        listing.verify()
        return _VIEWS[kind](manifest, path.absolute())
    if path.is_file():
        raise InputError(f"{path} is no model, report or table's file")
    return report_views(reports_under(path, warn))


def _rows_of_file(path: Path, held: list[object], warn: Warn) -> str | None:
    suffix = (path.with_suffix("") if path.suffix in (".gz", ".zst") else path).suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        return f"from {read_json_lines(path.absolute())}"
    if suffix in (".csv", ".tsv"):
        # Imported here, so that other queries do not wait for Polars.
        from tallygram.inputs.typed_copy import TypedCopy

        copy = TypedCopy(path)
        held.append(copy)
        for warning in copy.warnings:
            warn(warning)
        return f"from {read_parquet(Path(), copy.file)}"
    return f"from {read_parquet(Path(), path.absolute())}" if suffix == ".parquet" else None
