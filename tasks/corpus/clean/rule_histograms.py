"""How each rule's values are spread, and which languages were found, for the account."""

import math

import polars as pl

from tallygram.corpus.settings.rules import RULES, Rule
from tallygram.tasks.corpus.clean.apply_rules import fails, judged_by
from tallygram.tasks.corpus.clean.pieces import Block

_BINS = 20


def tally_values(rules: list[Rule], block: Block) -> pl.DataFrame:
    """Count the documents that pass and that fail each rule, in each bin of its values."""
    rows, tallies = block.annotated(), [pl.DataFrame(schema={"rule": pl.String})]
    for rule in rules:
        judged = rows.filter(judged_by(rule), pl.col(rule.column).is_not_null())
        lows = pl.Series(_lows(rule), dtype=pl.Float64)
        places = lows.search_sorted(judged[rule.column].cast(pl.Float64), side="right") - 1
        counts = judged.group_by(low=lows.gather(places)).agg(
            passed=(~fails(rule)).sum().cast(pl.Int64), failed=fails(rule).sum().cast(pl.Int64)
        )
        tallies.append(counts.with_columns(rule=pl.lit(rule.name)))
    return pl.concat(tallies, how="diagonal")


def rule_histograms(rules: list[Rule], tallies: pl.DataFrame) -> pl.DataFrame:
    """The rows of the view of that name, empty bins included."""
    bins = [
        (rule.name, rule.limit, low, high)
        for rule in rules
        for low, high in zip(_lows(rule), [*_lows(rule)[1:], math.inf], strict=True)
    ]
    schema = {"rule": pl.String, "limit": pl.Float64, "low": pl.Float64, "high": pl.Float64}
    sums = tallies.group_by("rule", "low").sum()
    filled = pl.DataFrame(bins, schema, orient="row").join(
        sums, ["rule", "low"], "left", maintain_order="left"
    )
    return filled.with_columns(pl.col("passed", "failed").fill_null(0))


def tally_languages(block: Block) -> pl.DataFrame:
    rows = block.annotated("blank", "language").filter(~pl.col("blank"))
    return rows.group_by("language").agg(documents=pl.len().cast(pl.Int64))


def _lows(rule: Rule) -> list[float]:
    """Where each bin begins. The last has no end."""
    if rule.column == "words":
        return [0, *(2**power for power in range(_BINS - 1))]
    usual = max(each.limit for each in RULES if each.column == rule.column)
    top = 2 * max(rule.limit, usual)
    top = min(top, 1) if rule.is_share else top
    return [round(top * place / _BINS, 12) for place in range(_BINS)]
