"""Data given from Python: lists, dicts, and pandas, Polars and Arrow objects."""

import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
import pyarrow as pa

from tallygram.command.errors import InputError
from tallygram.command.options import Option
from tallygram.command.values import Input, named_source
from tallygram.inputs.joined_texts import is_chat
from tallygram.inputs.names import INDEX
from tallygram.inputs.sources import names_a_file

_FILE_NAME = r"(\S*|.*/.*)\.(txt|jsonl?|parquet|csv|tsv|gz|zst|bz2|xz)"
_PATH_SHAPE = rf"{_FILE_NAME}|[^\s<]*/[^\s>]+"


def as_inputs(data: Any, name: str, declared: Option, spool: Path) -> Any:
    """A setting's value, with any texts or frames in it as files."""
    prompts = declared.in_memory == "prompts"
    if isinstance(data, Mapping) and declared.parse is named_source:
        return {key: _corpus(each, key, spool, prompts) for key, each in data.items()}
    return data if declared.parse is named_source else _corpus(data, name, spool, prompts)


def _corpus(data: Any, label: str, spool: Path, words_are_texts: bool) -> Any:
    """`words_are_texts` is for prompts and the like, where one word is a usual text."""
    if data is None or _is_path(data):
        return data
    if isinstance(data, Iterable) and not _is_columnar(data) and not isinstance(data, Mapping):
        data = list(data)
        if _are_paths(data[:100], words_are_texts):
            return data
    if isinstance(data, Mapping):
        raise InputError(f"{label} must be paths, a list of sentences or a data frame, not a dict")
    # As a file, because the cache knows a corpus by its bytes.
    path = spool / f"{len([*spool.iterdir()])}.arrow"
    frame = _checked_frame(data, label, "text")
    # A prompt's index goes into its answer, unless it only counts the rows.
    if INDEX in frame and (not words_are_texts or frame[INDEX].to_list() == [*range(len(frame))]):
        frame = frame.drop(INDEX)
    with path.open("wb") as file:
        frame.write_ipc(file, record_batch_size=1 << 14)
    return Input(str(path), label=label)


def example_inputs(gold: Any, pred: Any, systems: Any) -> dict[str, Any]:
    """The `gold` and `pred` settings. `systems` maps names to predictions, in place of `pred`."""
    if systems is not None and (pred is not None or not isinstance(systems, Mapping)):
        raise InputError("give either pred, or systems as a dict from name to predictions")

    def given(data: Any, label: str, column: str) -> Any:
        # A list of strings holds values here, so several files must be given as Path objects.
        files = isinstance(data, list | tuple) and data and isinstance(data[0], os.PathLike)
        if data is None or files or _is_path(data):
            return data
        return Input(f"<{column} {label}>", label=label, frame=_checked_frame(data, label, column))

    golds = given(gold, "gold", "gold")
    if systems:
        preds = [(name, given(data, str(name), "pred")) for name, data in systems.items()]
    else:
        preds = given(pred, "pred", "pred")
    return {"gold": golds, "pred": preds}


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_columnar(data: Any) -> bool:
    arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return arrow or isinstance(data, pl.LazyFrame)


def _are_paths(items: list[Any], words_are_texts: bool) -> bool:
    """Also true with a mistyped path among them, which must not be trained on as a sentence."""
    if not all(isinstance(item, str) for item in items):
        return any(isinstance(item, os.PathLike) for item in items)
    found = [item for item in items if _exists(item)]
    if items and len(found) == len(items):
        if all(item.isalpha() for item in items) and (words_are_texts or Path(items[0]).is_file()):
            raise InputError(
                f"{items[0]!r} could be a text or a path; give a path as a Path, or texts as a "
                "data frame"
            )
        return True
    shaped = [item for item in items if re.fullmatch(_PATH_SHAPE, item)]
    unspaced = all(item in found or item in shaped or " " not in item for item in items)
    named = any(re.fullmatch(_FILE_NAME, item) or item in found for item in shaped)
    return bool(items) and (len(shaped) == len(items) or (named and unspaced))


def _exists(item: str) -> bool:
    plausible = re.search(r"\w", item) and len(item) < 1024 and "\0" not in item
    return bool(plausible) and names_a_file(item)


def _checked_frame(data: Any, label: str, column: str) -> pl.DataFrame:
    try:
        frame = _frame(data, column)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{label} must be a path, a list, a dict or a data frame, with values of one kind "
            f"({reason})"
        ) from None
    return frame.drop(pl.selectors.object())


def _frame(data: Any, column: str) -> pl.DataFrame:
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if isinstance(data, pl.DataFrame):
        return data
    if type(data).__module__.partition(".")[0] == "pandas":
        return _from_pandas(data, column)
    if _is_columnar(data):
        values = data if isinstance(data, pl.Series) else pl.Series(data)
        is_table = isinstance(values.dtype, pl.Struct)
        return values.struct.unnest() if is_table else values.to_frame(column)
    if isinstance(data, Mapping):
        return pl.DataFrame({"id": _series(list(data)), column: _series(list(data.values()))})
    if isinstance(data, Set | bytes):
        raise TypeError(f"a {type(data).__name__} has no rows in order")
    if isinstance(data, np.ndarray) and data.ndim != 1:
        are_indicators = data.ndim == 2 and np.isin(data, (0, 1)).all()
        if data.ndim == 2 and data.dtype.kind == "f" and not are_indicators:
            return pl.Series(column, data).to_frame()  # a probability for each class
        if not are_indicators:
            raise TypeError(
                "an array must have one axis; give several labels as a list for each row"
            )
    rows = data.tolist() if isinstance(data, np.ndarray) else list(data)
    if rows and isinstance(rows[0], Mapping):
        keys = dict.fromkeys(key for row in rows for key in row)
        return pl.DataFrame({key: _series([row.get(key) for row in rows]) for key in keys})
    return _series(rows).to_frame(column)


def _from_pandas(data: Any, column: str) -> pl.DataFrame:
    table = data.to_frame(column) if data.ndim == 1 else data
    if any(name is not None for name in table.index.names):  # a named index holds ids
        named_twice = {*table.index.names} & {*table.columns}
        return pl.DataFrame(pl.from_pandas(table.reset_index(drop=bool(named_twice))))
    frame: pl.DataFrame = pl.from_pandas(table)
    keys = table.index if table.index.dtype.kind in "iu" else table.index.map(str)
    return frame.with_columns(pl.Series(INDEX, keys.to_numpy() if keys is table.index else [*keys]))


def _series(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return _strings(cells)
    if kinds in ({int}, {float}, {bool}):
        return pl.Series(cells)
    if list in kinds and any(map(is_chat, cells)):
        return pl.Series(pa.array(cells))  # Arrow finds the keys of every turn
    if any(issubclass(kind, list | tuple | Set | np.ndarray) for kind in kinds):
        return pl.Series([_texts(cell) for cell in cells], dtype=pl.List(pl.String))
    return pl.Series([_text(cell) for cell in cells], dtype=pl.String)


def _strings(cells: list[Any]) -> pl.Series:
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:  # half a character, as `json.loads` gives of a cut emoji
        whole = (
            c and c.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for c in cells
        )
        return pl.Series(list(whole), dtype=pl.String)


def _texts(cell: Any) -> list[str | None] | None:
    if isinstance(cell, list | tuple | Set | np.ndarray):
        return [_text(item) for item in cell]
    text = _text(cell)
    return None if text is None else [text]


def _text(cell: Any) -> str | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or cell != cell:  # NaN is how pandas writes a missing value
        return None
    if not isinstance(cell, str | int | float | UUID):
        raise TypeError(f"found a {type(cell).__name__}")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
