"""Streaming Polars frames into DuckDB."""

from collections.abc import Iterator
from itertools import chain

import polars as pl
import pyarrow as pa

from tallygram.sql.engine import Connection


def register_frames(connection: Connection, name: str, frames: Iterator[pl.DataFrame]) -> None:
    """Make the frames, of which there is at least one, a table that one query can read once."""
    tables = (frame.to_arrow(compat_level=pl.CompatLevel.newest()) for frame in frames)
    first = next(tables)
    batches = (batch for table in chain([first], tables) for batch in table.to_batches())
    connection.register(name, pa.RecordBatchReader.from_batches(first.schema, batches))
