"""What a search for test items has to show."""

from typing import Any

import polars as pl

from tallygram.display.outcome import Outcome, PrintedTable
from tallygram.errors import InputError
from tallygram.settings.curation import ItemSearch, OverlapSettings

_STATUSES = ("contaminated", "clean", "too_short")


def item_figures(items: int, contaminated: int, too_short: int) -> dict[str, Any]:
    counts = (contaminated, items - contaminated - too_short, too_short)
    figures = {"items": items, **dict(zip(_STATUSES, counts, strict=True))}
    # Of the checked items, so that blank lines cannot thin it out.
    checked = items - too_short
    return figures | {"contaminated_rate": contaminated / checked if checked else None}


def unchecked_warnings(figures: dict[str, Any], settings: ItemSearch) -> list[str]:
    """Refuses what only looks like a clean bill: a gate, or a cleaning, that checked nothing."""
    if not (short := figures["too_short"]):
        return []
    problem = (
        f"{short:,} of {figures['items']:,} items are too short to check, with fewer than "
        f"{settings.order} words; a lower --order would check more of them"
    )
    if short == figures["items"] and (settings.gate or not isinstance(settings, OverlapSettings)):
        raise InputError(f"{problem}, unless --item-column names the wrong column")
    return [problem]


def overlap_outcome(
    settings: OverlapSettings, rows: pl.DataFrame, warnings: list[str], skipped: dict[str, int]
) -> Outcome:
    counts = {status: int((rows["status"] == status).sum()) for status in _STATUSES}
    figures = item_figures(rows.height, counts["contaminated"], counts["too_short"])
    warnings += unchecked_warnings(figures, settings)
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
