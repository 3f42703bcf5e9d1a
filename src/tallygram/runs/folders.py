"""Finding the report folders under a folder."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.runs.run import Run, Warn, read_runs, surviving_runs
from tallygram.runs.tables import all_tables
from tallygram.store.deferred_files import fetch_deferred, has_deferred_files
from tallygram.store.folders import MANIFEST, kind_of
from tallygram.store.listing import Listing

# The runs of each report folder.
Reports = Mapping[Path, list[Run]]


def reports_under(top: Path, warn: Warn, tables: Collection[str] | None = None) -> Reports:
    """Each report folder's runs, less those that were deleted by hand.

    A caller that names the `tables` it will query spares an object store the others.
    """
    if not top.exists():
        raise InputError(f"{top} does not exist; give a folder of reports")
    if top.is_file() or kind_of(top) not in ("report", None):
        raise InputError(f"{top} has no runs; give a folder of reports")
    found = dict(_folders_with_manifests(top))
    folders = [folder for folder, kind in found.items() if _is_report(folder, kind)]
    if not folders:
        models = "".join(f"; {f} is a {kind}" for f, kind in found.items() if kind)
        raise InputError(f"{top} is no model, report or table's file, and holds no report{models}")
    reports = {}
    for folder in folders:
        runs = surviving_runs(folder, read_runs(folder), warn)
        _fetch_and_verify(folder, runs, all_tables() if tables is None else tables)
        if runs:
            reports[folder.absolute()] = runs
    if not reports:
        raise InputError(f"every run in {top} was deleted; restore them, or evaluate again")
    return reports


def holds_reports(top: Path) -> bool:
    return any(_is_report(*found) for found in _folders_with_manifests(top))


def _is_report(folder: Path, kind: str | None) -> bool:
    # A damaged manifest beside runs must stop the query, or their rows would be missing unseen.
    return kind == "report" or (folder / "runs").is_dir()


def _fetch_and_verify(folder: Path, runs: list[Run], tables: Collection[str]) -> None:
    fetch_deferred((folder / run.tables for run in runs), tables)
    for run in runs:
        whole = Listing(folder / run.tables, run.files)
        parts = map(whole.under, tables) if has_deferred_files(whole.folder) else [whole]
        for part in parts:
            part.verify(None if run is runs[-1] else False)


def _folders_with_manifests(top: Path) -> Iterator[tuple[Path, str | None]]:
    for name, subfolders, files in os.walk(top):
        # A writer's drafts and a folder's own tables come and go, and hold no manifest.
        subfolders[:] = sorted(each for each in subfolders if not each.startswith((".", "tables-")))
        if MANIFEST in files:
            subfolders[:] = [each for each in subfolders if each != "runs"]
            yield Path(name), kind_of(Path(name))
