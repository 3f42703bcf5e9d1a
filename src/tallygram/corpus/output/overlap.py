"""What a search for test items has to show."""

from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.settings.items import OverlapSettings

_STATUSES = ("contaminated", "clean", "too_short")


def item_figures(rows: pl.DataFrame) -> dict[str, Any]:
    counts = {status: int((rows["status"] == status).sum()) for status in _STATUSES}
    # Of the checked items, so that blank lines cannot thin it out.
    checked = rows.height - counts["too_short"]
    rate = counts["contaminated"] / checked if checked else None
    return {"items": rows.height, **counts, "contaminated_rate": rate}


def overlap_outcome(
    settings: OverlapSettings, rows: pl.DataFrame, warnings: list[str], skipped: dict[str, int]
) -> Outcome:
    figures = item_figures(rows)
    shares = [(status, figures[status], figures[status] / rows.height) for status in _STATUSES]
    printed = [PrintedTable("Items", ["status", "items", "share"], shares)]
    if figures["contaminated"]:
        found = rows.filter(status="contaminated").sort("coverage", "row", descending=[True, False])
        shown = found.select(pl.nth(0), "coverage", "file", "line", pl.col("match").str.head(50))
        printed.append(PrintedTable.of_frame("Most covered", shown, 10))
    return Outcome(
        figures | {"order": settings.order, "skipped": skipped},
        printed,
        warnings=warnings,
        output=settings.output,
        headline=f"{figures['contaminated']:,} of {rows.height:,} items contaminated",
    )
