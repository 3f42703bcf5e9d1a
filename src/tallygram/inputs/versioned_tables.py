"""Delta and Hudi tables, whose folders keep the files of rows that were deleted."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from tallygram.command.errors import InputError


def refuse_versioned_tables(named: Path, files: Sequence[Path]) -> None:
    if files == [named]:
        return  # one file, which the user chose
    for folder in {above for parent in {file.parent for file in files} for above in _up(parent)}:
        own = (file for file in files if file.is_relative_to(folder))
        if (folder / "_delta_log").is_dir() and not {*own} <= _appended_files(folder):
            kind, how = "Delta", f"polars.read_delta({str(folder)!r}).write_parquet(FILE)"
        elif (folder / ".hoodie").is_dir():
            kind, how = "Hudi", "Spark"
        else:
            continue
        raise InputError(
            f"{folder} is a {kind} table, whose files may hold deleted rows; export its current "
            f"rows to Parquet first, with {how}"
        )


def _up(folder: Path) -> list[Path]:
    return [folder, *folder.parents]


def _appended_files(table: Path) -> set[Path]:
    """The files of a Delta table that has only ever been appended to; otherwise none."""
    log = "".join(path.read_text("utf-8", "replace") for path in table.glob("_delta_log/*.json"))
    if re.search(r'"(remove|deletionVector)"\s*:\s*\{', log):
        return set()
    return {table / unquote(name) for name in re.findall(r'"path"\s*:\s*"([^"]+)"', log)}
