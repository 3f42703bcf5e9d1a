"""Adding up the pieces' counts into a count table's files."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.resources import default_memory
from tallygram.corpus.document_reader import source_spellings
from tallygram.corpus.settings.counting import CountSettings
from tallygram.sql.engine import select
from tallygram.sql.working import working_database
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.count.pieces import Piece

Counted = Sequence[tuple[Piece, dict[str, Any]]]

# A smaller piece is merged with the others, so that many small files do not stay many.
_ROWS_FOR_A_FILE = 50_000
# Each part reads all the pieces again, so beyond this many DuckDB spills in their place.
_MOST_PARTS = 8
_BYTES_A_ROW = 300


def merge_pieces(settings: CountSettings, counted: Counted, tables: Path) -> list[int]:
    """Write the count table's files. Returns the number of rows of each order."""
    folder = tables / "counts"
    folder.mkdir()
    sharing = Counter(source for _, facts in counted for source in facts["sources"]["source"])
    spellings = source_spellings(settings, sharing)
    sharing.update([*spellings, *spellings.values()])  # so that none of these is copied as it is
    as_counted = settings.min_count == 1 and settings.documents == "rows"
    files, mixed = 0, []
    for piece, facts in counted:
        alone = all(sharing[source] == 1 for source in facts["sources"]["source"])
        if as_counted and alone and sum(facts["rows"]) >= _ROWS_FOR_A_FILE:
            shutil.copyfile(piece.counts, folder / f"{files:06d}.parquet")
            files += 1
        else:
            mixed.append((piece, facts))
    if mixed:
        _add_up(settings, mixed, spellings, folder, files)
    save_parquet(_sources(settings, counted, spellings), tables / "sources.parquet")
    sizes = dict(scan_parquet(*folder.iterdir()).group_by("n").len().collect().rows())
    return [sizes.get(n, 0) for n in range(1, settings.order + 1)]


def _add_up(
    settings: CountSettings, counted: Counted, spellings: dict[str, str], folder: Path, files: int
) -> None:
    query, least = select(f"corpus/count/merge_{settings.documents}"), {}
    if settings.min_count > 1:
        query = select("corpus/count/frequent").format(merged=query)
        least = {"least": settings.min_count}
    views = {"as_counted" if spellings else "pieces": [piece.counts for piece, _ in counted]}
    with working_database(settings, "merging the counts", views) as database:
        if spellings:
            names = pl.DataFrame({"source": [*spellings], "name": [*spellings.values()]})
            database.register("spellings", names.to_arrow())
            database.execute(f"create view pieces as\n{select('corpus/count/respelled')}")
        database.execute("set preserve_insertion_order = false")
        for n in range(1, settings.order + 1):
            size = sum(facts["rows"][n - 1] for _, facts in counted) * _BYTES_A_ROW
            parts = min(size // (settings.memory or default_memory()) + 1, _MOST_PARTS)
            for part in range(parts):
                rows = database.sql(query, params={"n": n, "parts": parts, "part": part, **least})
                rows.write_parquet(str(folder / f"{files:06d}.parquet"))
                files += 1


def _sources(settings: CountSettings, counted: Counted, spellings: dict[str, str]) -> pl.DataFrame:
    rows = pl.concat(
        pl.DataFrame(facts["sources"]).with_columns(file=pl.lit(piece.file))
        for piece, facts in counted
    )
    rows = rows.with_columns(pl.col("source").replace(spellings))
    documents = pl.n_unique("file") if settings.documents == "files" else pl.sum("documents")
    totals = rows.group_by("source").agg(pl.sum("words"), documents=documents.cast(pl.Int64))
    return totals.sort("source")
