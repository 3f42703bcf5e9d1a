"""What there is to say of a stored model."""

from pathlib import Path
from typing import Any

from tallygram.command.numbers import figure
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.sql.lm.views import model_views
from tallygram.sql.views import names_of
from tallygram.store.folders import Manifest
from tallygram.store.table_sets import stored_facts

MODEL_PAGE = "model.html"


def model_outcome(folder: Path, manifest: Manifest, page: Path | None = None) -> Outcome:
    summary = describe(manifest)
    read = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in summary["read"].items() if n)
    if "components" in summary:
        rows = [(each["name"], each["weight"]) for each in summary["components"]]
        table_shown = PrintedTable("Mixture", ["model", "weight"], rows)
        query = "select * from components"
    else:
        discounts = [f"D{k}" for k in range(1, len(summary["discounts"][0]) + 1)]
        orders = zip(summary["ngrams"], summary["discounts"], strict=True)
        rows = [(order, ngrams, *values) for order, (ngrams, values) in enumerate(orders, 1)]
        table_shown = PrintedTable("Model", ["order", "n-grams", *discounts], rows)
        ranking = "prob" if summary["counts"] == "absent" else "count"
        query = f"select * from ngrams_{min(len(rows), 3)} order by {ranking} desc limit 10"
    facts = [f"Read: {read}"] if read else []
    notes = folder_notes(summary, *facts, f"Counts: {summary['counts']}")
    return Outcome(
        summary,
        [table_shown],
        notes=notes,
        page=page or folder / MODEL_PAGE,
        warnings=summary["warnings"],
        output=folder,
        query=query,
        headline=f"{sum(summary['ngrams']):,} n-grams" if "ngrams" in summary else "a mixture",
    )


def folder_notes(summary: dict[str, Any], *own: str) -> list[str]:
    settings = ", ".join(
        name if value is True else f"{name} {value}"
        for name, value in summary["settings"].items()
        if value
    )
    size = f"Size: {figure(summary['bytes'] / 1e6, decimals=2)} MB"
    return [f"Settings: {settings}", *own, size, f"Views: {', '.join(summary['views'])}"]


def describe(manifest: Manifest) -> dict[str, Any]:
    facts = stored_facts(manifest)
    if "components" in facts:
        facts["components"] = [
            {"name": each["name"], "weight": each["weight"], "settings": each["model"]["settings"]}
            for each in facts["components"]
        ]
    return {"kind": "model", **facts, "views": names_of(model_views(manifest))}
