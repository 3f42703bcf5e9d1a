"""A database for one task's own queries, over scratch files and within the memory budget."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from tallygram.command.resources import Resources, default_memory
from tallygram.sql.browse import explained
from tallygram.sql.engine import Connection, literal, open_database, read_parquet, select
from tallygram.sql.views import create_view


@contextmanager
def working_database(
    resources: Resources,
    action: str,
    views: Mapping[str, Sequence[Path]] | None = None,
    memory: int | None = None,
) -> Iterator[Connection]:
    """Open a database that spills beyond a third of the budget. Errors name the `action`."""
    memory = memory or max((resources.memory or default_memory()) // 3, 200_000_000)
    with open_database(memory, resources.workers) as database, explained(action):
        for name, files in (views or {}).items():
            database.execute(create_view(name, f"from {read_parquet(Path(), *files)}"))
        yield database


def join_database(resources: Resources, action: str) -> AbstractContextManager[Connection]:
    """Half of the budget, or else so much that a whole evaluation stays within 2 GB."""
    return working_database(resources, action, memory=(resources.memory or 1_800_000_000) // 2)


def frame_of(database: Connection, query: str, **parameters: Any) -> pl.DataFrame:
    return pl.DataFrame(database.sql(query, params=parameters).to_arrow_table())


def save_query(database: Connection, query: str, path: Path, **parameters: Any) -> None:
    """Save the rows of the .sql file called `query`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database.execute(
        f"copy (\n{select(query)}\n) to {literal(str(path))} (format parquet)", parameters
    )


def register_frames(connection: Connection, name: str, frames: Iterator[pl.DataFrame]) -> None:
    """Make the frames, of which there is at least one, a table that one query can read once."""
    tables = (frame.to_arrow(compat_level=pl.CompatLevel.newest()) for frame in frames)
    first = next(tables)
    batches = (batch for table in chain([first], tables) for batch in table.to_batches())
    connection.register(name, pa.RecordBatchReader.from_batches(first.schema, batches))
