"""Lines that an earlier document has, and what their removal leaves of each document.

Only *long* lines are compared, since short ones are a document's own structure. A line's *place*
is its number in its document, from 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.command.resources import Resources
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, save_query, working_database
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.decisions import CUT_LINES
from tallygram.tasks.corpus.clean.find_copies import hash_texts
from tallygram.tasks.corpus.clean.pieces import Block
from tallygram.text.scripts import COUNTED_WORD

LEAST_LETTERS = 15
# A Chinese character says about as much as three letters.
_LETTERS_A_CHARACTER = 3
_LETTER = r"[\p{L}\p{M}\p{N}]"

REASON = "repeated_lines"
UNWRITTEN_COLUMNS = {CUT_LINES: pl.List(pl.Int64), "removed_words": pl.Int64()}

_IS_EMPTIED = pl.len() == pl.first("lines_with_text")


def lines_of(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("\r\n?", "\n").str.split("\n")


def with_line_hashes(
    annotate: Callable[[pl.DataFrame], pl.DataFrame], batch: pl.DataFrame
) -> pl.DataFrame:
    """Add each document's `long_lines`, and its number of `lines_with_text`."""
    text = pl.col("text")
    lines = batch.select(lines_of(text)).with_row_index("row").explode("text")
    lines = lines.with_columns(text.str.strip_chars(), place=pl.int_range(pl.len()).over("row"))
    lines = lines.filter(text != "")
    long = lines.filter(_is_long(lines["text"]))
    long = long.with_columns(*hash_texts(long), words=text.str.count_matches(COUNTED_WORD))
    listed = long.group_by("row").agg(long_lines=pl.struct("place", "words", "high", "low"))
    counted = lines.group_by("row").len("lines_with_text")
    rows = annotate(batch).with_row_index("row")
    return rows.join(
        counted.join(listed, "row", "left"), "row", "left", maintain_order="left"
    ).drop("row")


def _is_long(lines: pl.Series) -> pl.Series:
    # Most lines soon reach the limit, and counting all their letters would be slow.
    is_long = lines.str.contains(f"^(?:[^A-Za-z0-9]*[A-Za-z0-9]){{{LEAST_LETTERS}}}")
    doubtful = (~is_long).arg_true()
    others = lines.gather(doubtful).str
    chinese = others.count_matches(r"\p{Han}")
    letters = others.count_matches(_LETTER) + (_LETTERS_A_CHARACTER - 1) * chinese
    return is_long.scatter(doubtful, letters >= LEAST_LETTERS)


def list_lines(folder: Path, block: Block) -> Path:
    rows = block.rows("lines_with_text", "long_lines").drop("file").drop_nulls("long_lines")
    path = block.file_in(folder, ".parquet")
    save_parquet(rows.explode("long_lines").unnest("long_lines"), path, fast=True)
    return path


@dataclass(frozen=True)
class RepeatedLines:
    file: Path

    def count(self) -> int:
        """Those of the documents that they leave without text count too."""
        return int(scan_parquet(self.file).select(pl.len()).collect().item())

    def commonest(self, resources: Resources, most: int) -> pl.DataFrame:
        """The `document` and `place` of each one's first removed copy, and their `count`."""
        with working_database(resources, "ranking lines", {"repeated_lines": [self.file]}) as db:
            return frame_of(db, select("corpus/commonest_lines"), most=most)

    def cut_from(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Amend the decisions of a block: a document loses its repeated lines, or else goes."""
        in_block = pl.col("document").is_between(rows["document"][0], rows["document"][-1])
        lines = scan_parquet(self.file).filter(in_block).collect()
        cuts = lines.group_by("document").agg("place", pl.sum("words"), is_emptied=_IS_EMPTIED)
        emptied = pl.col("is_emptied")
        return rows.join(cuts, "document", "left", maintain_order="left").with_columns(
            pl.when(~emptied).then("place").alias(CUT_LINES),
            removed_words=pl.when(~emptied).then("words").otherwise(0),
            dropped=pl.when(emptied).then(pl.lit(REASON)).otherwise("dropped"),
        )

    def in_clusters(self, clusters: pl.LazyFrame) -> pl.LazyFrame:
        """A cluster's first document is not `kept` after all if it is left without text."""
        by_document = scan_parquet(self.file).group_by("document").agg(is_emptied=_IS_EMPTIED)
        rows = clusters.join(
            by_document.filter("is_emptied"), "document", "left", maintain_order="left"
        )
        return rows.with_columns(pl.col("kept") & pl.col("is_emptied").is_null()).drop("is_emptied")


def find_repeated_lines(
    resources: Resources, listed: Sequence[Path], duplicates: Path
) -> RepeatedLines:
    target = duplicates.with_name("repeated-lines.parquet")
    views = {"long_lines": listed, "duplicates": [duplicates]}
    with working_database(resources, "finding repeated lines", views) as database:
        save_query(database, "corpus/repeated_lines", target)
    return RepeatedLines(target)
