"""Opening stored folders to SQL."""

import os
import warnings
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

from tallygram.errors import InputError, TallygramWarning
from tallygram.report.runs import Warn, surviving_runs
from tallygram.sql.browse import connect_with
from tallygram.sql.count_views import count_views
from tallygram.sql.engine import Connection, read_json_lines, read_parquet
from tallygram.sql.model_views import model_views
from tallygram.sql.report_views import report_views
from tallygram.sql.vector_views import vector_views
from tallygram.sql.views import Views
from tallygram.store.folders import COUNTS, MANIFEST, VECTOR_SET, Manifest, kind_of, read_manifest
from tallygram.store.listing import Listing
from tallygram.store.stand_in_names import with_urls
from tallygram.store.table_sets import hold_tables

_VIEWS = {"model": model_views, VECTOR_SET: vector_views, COUNTS: count_views}


def _warn_in_python(text: str) -> None:
    warnings.warn(with_urls(text), TallygramWarning, stacklevel=2)


def connect(
    folder: Path, attach: Iterable[tuple[str, Path]] = (), warn: Warn = _warn_in_python
) -> Connection:
    """Views come from the manifests: a folder's own views.sql is never run."""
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
    found = dict(_folders_with_manifests(path))
    if path in found and found[path] != "report":
        kind = str(found[path]) if found[path] in _VIEWS else "model"
        manifest, listing, lock = hold_tables(path, kind)
        held.append(lock)
        listing.verify()
        return _VIEWS[kind](manifest, path.absolute())
    return report_views(_reports(found, path, warn))


def _rows_of_file(path: Path, held: list[object], warn: Warn) -> str | None:
    suffix = (path.with_suffix("") if path.suffix in (".gz", ".zst") else path).suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        return f"from {read_json_lines(path.absolute())}"
    if suffix in (".csv", ".tsv"):
        # Imported here, so that other queries do not wait for Polars.
        from tallygram.inputs.typed_copy import TypedCopy

        held.append(copy := TypedCopy(path))
        for warning in copy.warnings:
            warn(warning)
        return f"from {read_parquet(Path(), copy.file)}"
    return f"from {read_parquet(Path(), path.absolute())}" if suffix == ".parquet" else None


def reports_under(top: Path, warn: Warn) -> list[tuple[Path, Manifest]]:
    """Each report folder with its manifest, less the runs that were deleted by hand."""
    if not top.exists():
        raise InputError(f"{top} does not exist; give a folder of reports")
    if top.is_file() or kind_of(top) not in ("report", None):
        raise InputError(f"{top} has no runs; give a folder of reports")
    return _reports(dict(_folders_with_manifests(top)), top, warn)


def _reports(found: dict[Path, str | None], top: Path, warn: Warn) -> list[tuple[Path, Manifest]]:
    # A damaged manifest beside runs must stop the query, or their rows would be missing unseen.
    folders = [f for f, kind in found.items() if kind == "report" or (f / "runs").is_dir()]
    if not folders:
        models = "".join(f"; {f} is a {kind}" for f, kind in found.items() if kind)
        raise InputError(f"{top} is no model, report or table's file, and holds no report{models}")
    reports = []
    for folder in folders:
        manifest = read_manifest(folder, "report")
        runs = surviving_runs(folder, manifest["runs"], warn)
        for run in runs:
            Listing(folder / run["tables"], run["files"]).verify(None if run is runs[-1] else False)
        if runs:
            reports.append((folder.absolute(), manifest | {"runs": runs}))
    if not reports:
        raise InputError(f"every run in {top} was deleted; restore them, or evaluate again")
    return reports


def _folders_with_manifests(top: Path) -> Iterator[tuple[Path, str | None]]:
    for name, subfolders, files in os.walk(top):
        # A writer's drafts and a folder's own tables come and go, and hold no manifest.
        subfolders[:] = sorted(each for each in subfolders if not each.startswith((".", "tables-")))
        if MANIFEST in files:
            subfolders[:] = [each for each in subfolders if each != "runs"]
            yield Path(name), kind_of(Path(name))
