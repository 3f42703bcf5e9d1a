"""What a filter has to show: its counts and cuts by group, and the histogram."""

from dataclasses import replace

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.cuts import cut_marks, score_name
from tallygram.corpus.output.division import Division
from tallygram.corpus.settings.filtering import BUCKETS, FilterSettings

_BAR = 40
_SHOWN_HISTOGRAMS = 3


def group_table(tallies: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """The rows of the view `cuts`, the largest group first."""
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


def dropped_by_reason(tallies: pl.DataFrame) -> dict[str, int]:
    return dict(tallies.drop_nulls("dropped").group_by("dropped").agg(pl.sum("count")).rows())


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
    return replace(
        outcome,
        printed=[*printed, PrintedTable.of_frame("Cuts", shown)],
        output=outcome.output or settings.report,
        page_folder=settings.report,
    )


def _histogram(
    settings: FilterSettings, group: dict[str, float], bins: pl.DataFrame, tallies: pl.DataFrame
) -> PrintedTable:
    unit = max((bins["kept"] + bins["dropped"]).to_list()) / _BAR or 1
    ends = {"head_cut": "head ends", "middle_cut": "middle ends"}
    ends |= {"min_kept": "CUT, from", "max_kept": "CUT, up to"}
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
