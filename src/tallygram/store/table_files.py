"""Tables as files: a user's, in the format that its name implies, and our own."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.store.arrays import load_array, save_arrays
from tallygram.store.faults import naming_faults
from tallygram.store.files import prepare_output_file, replacing, start_flushing
from tallygram.store.outputs import drafting_file


def write_table(rows: pl.LazyFrame, target: Path) -> None:
    prepare_output_file(target)
    with drafting_file(target) as draft:
        draft_table(rows, target, draft)


def draft_table(rows: pl.LazyFrame, target: Path, draft: Path) -> None:
    """Write to `draft` what is to become `target`."""
    schema = rows.collect_schema()
    refuse_unfit_columns(schema, target)
    suffix = target.suffix.lower()
    with naming_faults(target, draft), draft.open("wb") as file:
        if suffix == ".parquet":
            rows.sink_parquet(file)
        elif suffix == ".xlsx":
            from tallygram.store.workbooks import write_workbook

            write_workbook(flattened(rows), file, target)
        elif suffix == ".jsonl":
            lines = rows.select(as_json_object(schema))
            lines.sink_csv(file, include_header=False, quote_style="never")
        else:
            flattened(rows).sink_csv(file, separator="\t" if suffix == ".tsv" else ",")


def refuse_unfit_columns(schema: Mapping[str, Any], target: Path) -> None:
    """Refuse bytes and the like, which only Parquet holds."""
    for name, kind in schema.items():
        if target.suffix.lower() != ".parquet" and not _can_be_text(kind):
            raise InputError(
                f"cannot write {target}: column {name!r} holds {kind} values, which have no form "
                "as text; write .parquet, or convert that column"
            )


def _can_be_text(kind: Any) -> bool:
    if isinstance(kind, pl.Struct):
        return all(_can_be_text(field.dtype) for field in kind.fields)
    if isinstance(kind, pl.List | pl.Array):
        return _can_be_text(kind.inner)
    if isinstance(kind, pl.Map):
        return bool(kind.key == pl.String) and _can_be_text(kind.value)
    plain = kind in (pl.String, pl.Boolean, pl.Null, pl.Categorical, pl.Enum)
    return bool(plain or kind.is_numeric() or kind.is_temporal())


def refuse_lost_numbers(rows: pl.DataFrame, target: Path) -> None:
    """Refuse users' rows with a number that JSON text would turn into null."""
    for cells in rows:
        lost = cells.is_nan().any() if cells.dtype.is_float() else has_non_finite(cells)
        if lost:
            raise InputError(
                f"cannot write {target}: column {cells.name!r} holds NaN or infinity, which would "
                "become null in JSON; name a .parquet file (for shards, give "
                "--output-format parquet)"
            )


def has_non_finite(cells: pl.Series) -> bool:
    """Whether NaN or infinity lies anywhere in these values, however deep."""
    kind = cells.dtype
    if isinstance(kind, pl.Struct):
        return any(map(has_non_finite, cells.drop_nulls().struct.unnest()))
    if isinstance(kind, pl.Map):
        return has_non_finite(cells.map.values())
    if isinstance(kind, pl.List | pl.Array):
        return has_non_finite(cells.explode())
    return kind.is_float() and not cells.is_finite().all()


def as_json_object(schema: Mapping[str, Any]) -> pl.Expr:
    """Each row as JSON. Infinity is 1e999, which parsers read as infinity; NaN is null."""
    members = []
    for place, (name, kind) in enumerate(schema.items()):
        cells = pl.nth(place)
        value = as_json_text(cells)
        if kind.is_float():
            huge = pl.when(cells > 0).then(pl.lit("1e999")).otherwise(pl.lit("-1e999"))
            value = pl.when(cells.is_infinite()).then(huge).otherwise(value)
        key = json.dumps(name, ensure_ascii=False)
        members += [pl.lit(("," if place else "{") + key + ":"), value]
    return pl.concat_str(*members, pl.lit("}")).alias("json")


def flattened(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Lists and structs as JSON text, since a CSV cell holds one value."""
    rows = rows.with_columns(pl.selectors.duration().dt.to_string())
    return rows.with_columns(
        as_json_text(pl.nth(place)).alias(name)
        for place, (name, kind) in enumerate(rows.collect_schema().items())
        if kind.is_nested()
    )


def as_json_text(cells: pl.Expr) -> pl.Expr:
    return pl.struct(v=cells).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def scan_parquet(*paths: Path) -> pl.LazyFrame:
    """Scan files by their exact names, whatever brackets or `key=value` folders those hold."""
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)


def save_parquet(
    frame: pl.DataFrame, target: Path, fast: bool = False, lasting: bool = False
) -> None:
    """`lasting` is for a large table that will be published."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as draft, draft.open("wb") as file:
        frame.write_parquet(file, compression="lz4" if fast else "zstd", statistics=not fast)
        if lasting:
            start_flushing(file)


def save_frame(path: Path, frame: pl.DataFrame) -> None:
    """Save a frame in the cache or in scratch space, with a checksum as arrays have."""
    stream = io.BytesIO()
    frame.write_ipc(stream, compression="lz4")
    save_arrays(path, [np.frombuffer(stream.getbuffer(), np.uint8)])


def load_frame(path: Path) -> pl.DataFrame:
    return pl.read_ipc(load_array(path, 0).tobytes())


def save_rising(frame: pl.DataFrame, target: Path) -> None:
    """Save columns of whole numbers as their differences, which is small if they mostly rise."""
    import pyarrow.parquet as pq

    with target.open("wb") as file:
        pq.write_table(
            frame.to_arrow(),
            file,
            use_dictionary=False,
            column_encoding="DELTA_BINARY_PACKED",
            compression="zstd",
        )
