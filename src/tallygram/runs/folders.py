"""Finding the report folders under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.runs.run import Warn, surviving_runs
from tallygram.store.folders import MANIFEST, Manifest, kind_of, read_manifest
from tallygram.store.listing import Listing


def reports_under(top: Path, warn: Warn) -> list[tuple[Path, Manifest]]:
    """Each report folder with its manifest, less the runs that were deleted by hand."""
    if not top.exists():
        raise InputError(f"{top} does not exist; give a folder of reports")
    if top.is_file() or kind_of(top) not in ("report", None):
        raise InputError(f"{top} has no runs; give a folder of reports")
    return intact_reports(dict(folders_with_manifests(top)), top, warn)


def intact_reports(
    found: dict[Path, str | None], top: Path, warn: Warn
) -> list[tuple[Path, Manifest]]:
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


def folders_with_manifests(top: Path) -> Iterator[tuple[Path, str | None]]:
    for name, subfolders, files in os.walk(top):
        # A writer's drafts and a folder's own tables come and go, and hold no manifest.
        subfolders[:] = sorted(each for each in subfolders if not each.startswith((".", "tables-")))
        if MANIFEST in files:
            subfolders[:] = [each for each in subfolders if each != "runs"]
            yield Path(name), kind_of(Path(name))
