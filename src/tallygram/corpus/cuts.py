"""Which documents stay, given their scores and each group's percentiles. Lower is better."""

from collections.abc import Mapping

import polars as pl

from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.corpus.settings.shared import WholeRecords

BINS = 24
# The histogram spans these percentiles, and its end bins take in what lies beyond.
_RANGE = {"low": 0.5, "high": 99.5}


def percentiles(settings: FilterSettings) -> dict[str, float]:
    head, middle = settings.buckets
    return _RANGE | {"head": head, "middle": middle, "percentile": settings.percentile or 100}


def score_name(settings: FilterSettings) -> str:
    return "cross_entropy_difference" if settings.general_model else "perplexity"


def decide(scores: pl.DataFrame, cuts: pl.DataFrame, settings: FilterSettings) -> pl.DataFrame:
    """Add `bucket`, `bin`, and `dropped`: the first rule that fails, or null.

    `cuts` has a row for each group, and a column for each of `percentiles`. Equal scores stay
    or go together, so the result does not depend on the order of the rows.
    """
    score, perplexity = pl.col("score"), pl.col("perplexity")
    # However many they are, documents that the model cannot give at all are never among the best.
    impossible = score.is_infinite()
    bucket = (
        pl.when(impossible)
        .then(pl.lit("tail"))
        .when(score <= pl.col("head"))
        .then(pl.lit("head"))
        .when(score <= pl.col("middle"))
        .then(pl.lit("middle"))
        .when(score.is_not_null())
        .then(pl.lit("tail"))
    )
    faults = {
        "empty": score.is_null() & ~spared_by_filter(settings),
        "min_perplexity": perplexity < pl.lit(settings.min_perplexity),
        "max_perplexity": perplexity > pl.lit(settings.max_perplexity),
        "max_difference": score > pl.lit(settings.max_difference),
        "percentile": (score > pl.col("percentile"))
        | (impossible & ((settings.percentile or 100) < 100)),
        "bucket": ~bucket.is_in(settings.keep),
    }
    dropped = pl.coalesce(pl.when(fails).then(pl.lit(name)) for name, fails in faults.items())
    low, high, value = (_scaled(pl.col(name), settings) for name in ("low", "high", "score"))
    share = pl.when(low < high).then((value - low) / (high - low)).when(score.is_not_null()).then(0)
    place = (share * BINS).clip(0, BINS - 1).cast(pl.Int64)
    joined = scores.join(cuts, on="grp", how="left", maintain_order="left")
    return joined.select(*scores.columns, bucket=bucket, dropped=dropped, bin=place)


def histogram(tallies: pl.DataFrame, cuts: pl.DataFrame, settings: FilterSettings) -> pl.DataFrame:
    """Give `grp, low, high, kept, dropped` for each bin, from the tallies of documents."""
    low, high = (_scaled(pl.col(name), settings) for name in ("low", "high"))
    edges = [low + (high - low) * (pl.col("bin") + side) / BINS for side in (0, 1)]
    edges = edges if settings.general_model else [edge.exp() for edge in edges]
    kept = pl.col("dropped").is_null()
    counts = tallies.group_by("grp", "bin").agg(
        kept=pl.col("count").filter(kept).sum(), dropped=pl.col("count").filter(~kept).sum()
    )
    bins = cuts.join(pl.DataFrame({"bin": range(BINS)}), how="cross")
    bins = bins.filter((pl.col("low") < pl.col("high")) | (pl.col("bin") == 0))
    filled = bins.join(counts, on=["grp", "bin"], how="left").sort("grp", "bin")
    totals = pl.col("kept", "dropped").fill_null(0).cast(pl.Int64)
    return filled.select("grp", edges[0].alias("low"), edges[1].alias("high"), totals)


def _scaled(score: pl.Expr, settings: FilterSettings) -> pl.Expr:
    return score if settings.general_model else score.log()


def spared_by_filter(settings: WholeRecords) -> pl.Expr:
    """Whether a document stays though it has no score. Blank lines keep paragraphs apart."""
    if settings.textless is None:
        return pl.col("separator")
    return pl.col("blank") & (settings.textless == "keep")


def cut_marks(group: Mapping[str, float], least: float, greatest: float) -> dict[str, float]:
    """Give a histogram's marks, from a row of the view `cuts` and the range of its scores.

    An end of the kept scores is a cut only if some document lies beyond it.
    """
    names = ["head_cut", "middle_cut"]
    if group["kept"] and least < group["min_kept"]:
        names.append("min_kept")
    if group["kept"] and greatest > group["max_kept"]:
        names.append("max_kept")
    return {name: group[name] for name in names}
