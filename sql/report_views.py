"""The views of one or more report folders. Each spans all their runs."""

from pathlib import Path
from typing import Any

from tallygram.sql.engine import read_parquet, select
from tallygram.sql.views import Views


def report_views(reports: list[tuple[Path, dict[str, Any]]]) -> Views:
    """`reports` has each folder with its manifest. A table's files lie in a folder of its name."""
    files: dict[str, list[Path]] = {}
    for folder, manifest in reports:
        for run in manifest["runs"]:
            for name in run["files"]:
                files.setdefault(Path(name).parts[0], []).append(folder / run["tables"] / name)
    return {
        view: select("report_table").format(stored=read_parquet(Path(), *paths, by_name=True))
        for view, paths in files.items()
    }
