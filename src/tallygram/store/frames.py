"""A frame in the cache or in scratch space, with a checksum as arrays have."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.store.arrays import load_array, save_arrays


def save_frame(path: Path, frame: pl.DataFrame) -> None:
    frame.write_ipc(stream := io.BytesIO(), compression="lz4")
    save_arrays(path, [np.frombuffer(stream.getbuffer(), np.uint8)])


def load_frame(path: Path) -> pl.DataFrame:
    return pl.read_ipc(load_array(path, 0).tobytes())
