"""What a filter has to show: its counts and cuts by group, and the histogram."""

from dataclasses import replace
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.cuts import cut_marks, score_name
from tallygram.corpus.output.division import Division
from tallygram.corpus.settings.filtering import BUCKETS, FilterSettings
from tallygram.runs.kinds import Scan
from tallygram.runs.pages.plots import Axis

_BAR = 40
_SHOWN_HISTOGRAMS = 3
# On the page:
_MOST_HISTOGRAMS = 20
_MOST_ROWS = 2000
_BAR_WIDTH = 30
_CUTS = {"head_cut": "head ends", "middle_cut": "middle ends", "min_kept": "cut", "max_kept": "cut"}


def group_table(tallies: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """Make the rows of the view `cuts`, the largest group first."""
    count, reason = pl.col("count"), pl.col("dropped")
    counts = tallies.group_by("grp").agg(
        read=count.sum(),
        kept=count.filter(reason.is_null()).sum(),
        dropped=count.filter(reason.is_not_null()).sum(),
        empty=count.filter(reason == "empty").sum(),
        **{name: count.filter(bucket=name).sum() for name in BUCKETS},
    )
    kept = tallies.filter(reason.is_null()).group_by("grp")
    ends = cuts.select("grp", head_cut="head", middle_cut="middle").join(
        kept.agg(min_kept=pl.min("least"), max_kept=pl.max("greatest")), on="grp", how="left"
    )
    return counts.join(ends, on="grp", how="left").sort("read", "grp", descending=[True, False])


def filter_outcome(
    settings: FilterSettings,
    division: Division,
    groups: pl.DataFrame,
    bins: pl.DataFrame,
    tallies: pl.DataFrame,
) -> Outcome:
    named = groups.select(pl.col("grp").replace("", None).alias("group"), pl.exclude("grp"))
    printed = [
        _histogram(settings, group, bins.filter(grp=group["grp"]), tallies.filter(grp=group["grp"]))
        for group in groups.drop_nulls("head_cut").head(_SHOWN_HISTOGRAMS).to_dicts()
    ]
    shown = named if settings.by else named.drop("group")
    outcome = division.outcome(settings.output, score=score_name(settings), groups=named.to_dicts())
    printed += [PrintedTable.of_frame("Cuts", shown), *outcome.printed]
    return replace(outcome, printed=printed)


def _histogram(
    settings: FilterSettings, group: dict[str, float], bins: pl.DataFrame, tallies: pl.DataFrame
) -> PrintedTable:
    unit = max((bins["kept"] + bins["dropped"]).to_list()) / _BAR or 1
    ends = _CUTS | {"min_kept": "CUT, from", "max_kept": "CUT, up to"}
    rows = []
    marks = cut_marks(group, *tallies.select(pl.min("least"), pl.max("greatest")).row(0))
    for place, (low, high, kept, dropped) in enumerate(bins.drop("grp").rows(), 1):
        here = [name for name, at in marks.items() if place == bins.height or at < high]
        note = ", ".join(f"{ends[name]} {marks.pop(name):.5g}" for name in here)
        bar = "#" * round(kept / unit) + "." * round(dropped / unit)
        rows.append((low, kept, dropped, bar, note))
    title = score_name(settings).replace("_", " ").capitalize()
    title += f" where {settings.by} is {group['grp']!r}" if settings.by else ""
    return PrintedTable(title, ["from", "kept", "dropped", "# kept  . dropped", "cuts"], rows)


def filter_section(scan: Scan) -> dict[str, Any]:
    cuts, bins = (scan(name).collect() for name in ("cuts", "histogram"))
    score = pl.coalesce("cross_entropy_difference", "perplexity")
    documents = scan("documents").group_by(pl.col("group").fill_null(""))
    ranges = documents.agg(least=score.min(), greatest=score.max()).collect()
    histograms = []
    for group in cuts.drop_nulls("head_cut").head(_MOST_HISTOGRAMS).to_dicts():
        own = bins.filter(pl.col("group").eq_missing(group["group"]))
        ends = ranges.filter(group=group["group"] or "").drop("group").row(0)
        marks = [
            {"name": _CUTS[key], "value": value, "x": _place(own, value) * _BAR_WIDTH}
            for key, value in cut_marks(group, *ends).items()
        ]
        axis = Axis.over([0, 4, *(own["kept"] + own["dropped"])], 180)
        histograms.append({"group": group, "bins": own.to_dicts(), "axis": axis, "marks": marks})
    return {
        "cuts": cuts.head(_MOST_ROWS).to_dicts(),
        "histograms": histograms,
        "bar": _BAR_WIDTH,
    }


def _place(bins: pl.DataFrame, value: float) -> float:
    """Count the bins that lie below the value."""
    filled = ((value - pl.col("low")) / (pl.col("high") - pl.col("low"))).fill_nan(1).clip(0, 1)
    return round(float(bins.select(filled.sum()).item()), 3)
