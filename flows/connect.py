"""Opening stored folders to SQL."""

import os
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

from tallygram.errors import InputError
from tallygram.sql.browse import connect_with
from tallygram.sql.engine import Connection, read_parquet
from tallygram.sql.model_views import model_views
from tallygram.sql.report_views import report_views
from tallygram.sql.vector_views import vector_views
from tallygram.sql.views import Views
from tallygram.store.folders import MANIFEST, VECTOR_SET, kind_of, read_manifest
from tallygram.store.listing import Listing
from tallygram.store.locks import FolderLock
from tallygram.store.table_sets import hold_tables


def connect(folder: Path, attach: Iterable[tuple[str, Path]] = ()) -> Connection:
    """Views come from the manifests: a folder's own views.sql is never run."""
    locks: list[FolderLock] = []
    attached: dict[str, Views] = {}
    for name, other in attach:
        if name.casefold() in ("main", *map(str.casefold, attached)):
            raise InputError(f"the name {name!r} is taken; attach {other} under another")
        attached[name] = _views_of(other, locks)
    connection = connect_with(_views_of(folder, locks), attached)
    weakref.finalize(connection, locks.clear)
    return connection


def _views_of(path: Path, locks: list[FolderLock]) -> Views:
    if path.is_file() and path.suffix.lower() == ".parquet":
        rows = f"from {read_parquet(Path(), path.absolute())}"
        return {"rows": rows, path.stem: rows}
    if not path.exists():
        raise InputError(f"{path} does not exist; give a model, a report or a Parquet file")
    found = dict(_folders_with_manifests(path))
    if path in found and found[path] != "report":
        kind = VECTOR_SET if found[path] == VECTOR_SET else "model"
        manifest, listing, lock = hold_tables(path, kind)
        locks.append(lock)
        listing.verify()
        return (vector_views if kind == VECTOR_SET else model_views)(manifest, path.absolute())
    # A damaged manifest beside runs must stop the query, or their rows would be missing unseen.
    folders = [f for f, kind in found.items() if kind == "report" or (f / "runs").is_dir()]
    if not folders:
        models = "".join(f"; {f} is a {kind}" for f, kind in found.items() if kind)
        raise InputError(f"{path} is no model, report or Parquet file, and holds no report{models}")
    reports = [(folder.absolute(), read_manifest(folder, "report")) for folder in folders]
    for folder, manifest in reports:
        for run in manifest["runs"]:
            Listing(folder / run["tables"], run["files"]).verify(
                None if run is manifest["runs"][-1] else False
            )
    return report_views(reports)


def _folders_with_manifests(top: Path) -> Iterator[tuple[Path, str | None]]:
    for name, subfolders, files in os.walk(top):
        # A writer's drafts and a folder's own tables come and go, and hold no manifest.
        subfolders[:] = sorted(each for each in subfolders if not each.startswith((".", "tables-")))
        if MANIFEST in files:
            subfolders[:] = [each for each in subfolders if each != "runs"]
            yield Path(name), kind_of(Path(name))
