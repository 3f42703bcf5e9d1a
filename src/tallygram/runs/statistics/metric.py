"""What a reader needs to know of a metric. Each is declared beside its formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Metric:
    name: str
    # Which values are better. None is for a figure that only describes the data.
    direction: Literal["higher", "lower"] | None
    scale: Literal["fraction", "correlation", "0-100", "count", "unbounded"]
    headline: bool = False

    def is_loss(self, change: float) -> bool:
        return {"higher": change < 0, "lower": change > 0, None: False}[self.direction]


def headlines(declared: Iterable[Metric], present: Iterable[str], most: int = 6) -> list[str]:
    """The names to show where there is no room for all that are present."""
    names = set(present)
    metrics = [metric for metric in declared if metric.name in names]
    return [metric.name for metric in [m for m in metrics if m.headline] or metrics][:most]


def with_whole_counts(row: Mapping[str, Any], declared: Mapping[str, Metric]) -> dict[str, Any]:
    """A row of one `metric`. Counts are stored as floats, but are shown without decimals."""
    is_count = row["metric"] in declared and declared[row["metric"]].scale == "count"
    figures = ("value", "baseline_value", "difference") if is_count else ()
    return {**row, **{name: round(row[name]) for name in figures if row.get(name) is not None}}
