"""What a search for test items has to show."""

from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.settings.curation import OverlapSettings

_STATUSES = ("contaminated", "clean", "too_short")


def item_figures(items: int, contaminated: int, too_short: int) -> dict[str, Any]:
    counts = (contaminated, items - contaminated - too_short, too_short)
    figures = {"items": items, **dict(zip(_STATUSES, counts, strict=True))}
    # Of the checked items, so that blank lines cannot thin it out.
    checked = items - too_short
    return figures | {"contaminated_rate": contaminated / checked if checked else None}


def overlap_outcome(
    settings: OverlapSettings, rows: pl.DataFrame, warnings: list[str], skipped: dict[str, int]
) -> Outcome:
    counts = {status: int((rows["status"] == status).sum()) for status in _STATUSES}
    figures = item_figures(rows.height, counts["contaminated"], counts["too_short"])
    shares = [(status, count, count / rows.height) for status, count in counts.items()]
    printed = [PrintedTable("Items", ["status", "items", "share"], shares)]
    if counts["contaminated"]:
        found = rows.filter(status="contaminated").sort("coverage", "row", descending=[True, False])
        shown = found.select(pl.nth(0), "coverage", "file", "line", pl.col("match").str.head(50))
        printed.append(PrintedTable.of_frame("Most covered", shown, 10))
    return Outcome(
        figures | {"order": settings.order, "skipped": skipped},
        printed,
        warnings=warnings,
        output=settings.output,
        headline=f"{counts['contaminated']:,} of {rows.height:,} items contaminated",
    )
