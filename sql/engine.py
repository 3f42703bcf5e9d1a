"""Opening DuckDB, and reading the .sql files."""

import glob
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

# Most small commands run no query, so DuckDB is imported only where a database is in use.
if TYPE_CHECKING:
    import duckdb

Connection: TypeAlias = "duckdb.DuckDBPyConnection"
SPILL_FOLDER = "tallygram-spill"


def open_database(memory: int | None = None, threads: int | None = None) -> Connection:
    """An in-memory database that downloads nothing and spills to a temporary folder."""
    import duckdb

    # By default DuckDB would spill to the working folder, where other users could read the rows.
    private = tempfile.mkdtemp(prefix="tallygram-")
    spill = str(Path(private, SPILL_FOLDER))
    config = {"autoinstall_known_extensions": "false", "temp_directory": spill}
    if memory:
        config["memory_limit"] = f"{memory}B"
    if threads:
        config["threads"] = str(threads)
    connection = duckdb.connect(config={**config})
    connection.execute("set enable_progress_bar = false")
    weakref.finalize(connection, shutil.rmtree, private, ignore_errors=True)
    return connection


def select(name: str) -> str:
    return (files("tallygram.sql") / f"{name}.sql").read_text(encoding="utf-8").strip()


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_parquet(folder: Path, *files: str | Path, by_name: bool = False) -> str:
    """A table function over files in `folder`. A Path is taken literally, and text is a glob."""
    patterns = [glob.escape(str(file)) if isinstance(file, Path) else file for file in files]
    paths = [literal(str(Path(glob.escape(str(folder))) / pattern)) for pattern in patterns]
    listed = paths[0] if len(paths) == 1 else "[\n    " + ",\n    ".join(paths) + "\n]"
    # With Hive partitioning, a folder called count=1 would overwrite the column.
    options = "hive_partitioning = false" + (", union_by_name = true" if by_name else "")
    return f"read_parquet({listed}, {options})"


def read_json_lines(*files: Path, types: Mapping[str, str] | None = None) -> str:
    """Columns and types come from all the rows, so that a late one is neither misread nor lost."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    options = (
        "format = 'newline_delimited', sample_size = -1, union_by_name = true, "
        "field_appearance_threshold = 0, hive_partitioning = false"
    )
    if types:
        columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items())
        options = (
            f"format = 'newline_delimited', columns = {{{columns}}}, hive_partitioning = false"
        )
    return f"read_json([{paths}], {options})"
