"""Describing a stored model."""

from pathlib import Path

from tallygram.flows.outcome import Exhibit, Outcome
from tallygram.lm.describe import describe
from tallygram.store.folders import Manifest


def model_outcome(folder: Path, manifest: Manifest) -> Outcome:
    summary = describe(manifest)
    settings = ", ".join(
        name if value is True else f"{name} {value}"
        for name, value in summary["settings"].items()
        if value
    )
    read = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in summary["read"].items() if n)
    discounts = [f"D{k}" for k in range(1, len(summary["discounts"][0]) + 1)]
    orders = zip(summary["ngrams"], summary["discounts"], strict=True)
    rows = [(order, ngrams, *values) for order, (ngrams, values) in enumerate(orders, 1)]
    return Outcome(
        summary,
        [Exhibit("Model", ["order", "n-grams", *discounts], rows)],
        notes=[
            f"Settings: {settings}",
            f"Read: {read}",
            f"Size: {summary['bytes'] / 1e6:,.2f} MB",
            f"Views: {', '.join(summary['views'])}",
        ],
        warnings=summary["warnings"],
        output=folder,
        query=f"select * from ngrams_{min(len(rows), 3)} order by count desc limit 10",
    )
