"""A connection for a user's own queries."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tallygram.command.errors import InputError, TallygramError
from tallygram.sql.engine import SPILL_FOLDER, Connection, identifier, open_database
from tallygram.sql.views import Macro, Views, create_view
from tallygram.store.faults import as_full_disk

if TYPE_CHECKING:
    import duckdb

Relation: TypeAlias = "duckdb.DuckDBPyRelation"


def connect_with(views: Views, attached: Mapping[str, Views]) -> Connection:
    connection = open_database()
    with explained("opening the tables"):
        connection.execute("set parquet_metadata_cache = true")
        for schema, its_views in [*attached.items(), ("main", views)]:
            connection.execute(f"create schema if not exists {identifier(schema)}")
            connection.execute(f"use memory.{identifier(schema)}")
            for name, query in its_views.items():
                if isinstance(name, Macro) and (function := name.function):
                    returns = connection.type(function.returns)
                    connection.create_function(function.name, function.call, ["varchar"], returns)
                connection.execute(create_view(name, query, schema))
    return connection


def last_result(connection: Connection, script: str) -> "Relation | None":
    """Run each statement, and return the last one's rows if it has any."""
    return connection.sql(script) if script.strip() else None


def statements(connection: Connection, script: str) -> list[str]:
    with explained("the query"):
        return [statement.query for statement in connection.extract_statements(script)]


def view_names(connection: Connection) -> list[str]:
    return [name for (name,) in connection.sql("show tables").fetchall()]


def save_result(result: Relation, target: Path) -> None:
    # sum() gives a HUGEINT, which DuckDB would write as a DOUBLE.
    casts = ("::bigint" if str(kind) in ("HUGEINT", "UHUGEINT") else "" for kind in result.types)
    columns = (
        f"#{place}{cast} as {identifier(name)}"
        for place, (name, cast) in enumerate(zip(result.columns, casts, strict=True), 1)
    )
    result.project(", ".join(columns)).write_parquet(str(target))


@contextmanager
def explained(action: str, connection: "Connection | None" = None) -> Iterator[None]:
    """Turn DuckDB's errors into ours, which name the action."""
    import duckdb

    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        reason = str(error).partition("\n")[0]
        raise TallygramError(
            f"{action} ran out of memory or disk ({reason}); allow it more"
        ) from None
    except duckdb.Error as error:
        full = as_full_disk(error)
        if full:
            raise _on_its_disk(full, str(error)) from None
        # DuckDB wraps what one of our functions raised in a traceback.
        ours = re.search(r"InputError: (.*)", str(error))
        message = f"{action} failed: {ours[1] if ours else error}"
        if connection and isinstance(error, duckdb.CatalogException):
            message += f"\nThe views are: {', '.join(view_names(connection))}"
        raise InputError(message) from None


def _on_its_disk(full: OSError, message: str) -> Exception:
    """Name the place of a failed write, which DuckDB gives only in its message."""
    if SPILL_FOLDER in message:
        return TallygramError(
            f"no space left in {tempfile.gettempdir()} ({full.strerror}). Free some, or set "
            "TMPDIR to a larger disk"
        )
    named = re.search(r'file \\?"(.+?)\\?":', message)
    return OSError(full.errno, full.strerror, named[1] if named else None)
