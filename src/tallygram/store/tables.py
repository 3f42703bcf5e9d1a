"""Writing a table that a user asked for, in the format that its name implies."""

from pathlib import Path

import polars as pl

from tallygram.store.files import prepare_output_file, replacing, start_flushing


def write_table(rows: pl.LazyFrame, target: Path) -> None:
    prepare_output_file(target)
    suffix = target.suffix.lower()
    with replacing(target) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            rows.sink_parquet(file)
        elif suffix == ".xlsx":
            from tallygram.store.workbooks import write_workbook

            write_workbook(flattened(rows), file, target)
        elif suffix == ".jsonl":
            rows.sink_ndjson(file)
        else:
            flattened(rows).sink_csv(file, separator="\t" if suffix == ".tsv" else ",")


def flattened(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Lists and structs as JSON text, since a CSV cell holds one value."""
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
