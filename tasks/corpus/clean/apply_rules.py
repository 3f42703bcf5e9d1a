"""Measuring documents for `clean`, and judging them by its rules."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from tallygram.corpus.languages import language_of
from tallygram.corpus.rule_values import rule_values
from tallygram.corpus.settings.rules import FULL_LENGTH, CleanSettings, Rule
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.pieces import Block


def measure_documents(with_language: bool, batch: pl.DataFrame) -> pl.DataFrame:
    values = rule_values(batch["text"])
    if not with_language:
        return values
    return values.with_columns(language=pl.Series(map(language_of, batch["text"]), dtype=pl.String))


def decision_columns(settings: CleanSettings) -> Mapping[str, type[pl.DataType]]:
    columns: dict[str, type[pl.DataType]] = {"dropped": pl.String, "value": pl.Float64}
    if settings.language:
        columns["language"] = pl.String
    return columns


def judged_by(rule: Rule) -> pl.Expr:
    """Whether the rule applies to a document."""
    applies = ~pl.col("blank")
    if rule.english_only:
        applies &= pl.col("language") == "en"
    if rule.spares_short:
        applies &= pl.col("words") >= FULL_LENGTH
    return applies


def fails(rule: Rule) -> pl.Expr:
    value = pl.col(rule.column)
    return judged_by(rule) & (value < rule.limit if rule.bound == "low" else value > rule.limit)


def count_failures(rules: list[Rule], block: Block) -> Counter[str]:
    """How many documents fail each of these rules, and how many have a text (`texts`)."""
    counts = {rule.name: fails(rule).sum() for rule in rules}
    rows = block.annotated("blank", *{rule.column for rule in rules})
    return Counter(rows.select(**counts, texts=(~pl.col("blank")).sum()).row(0, named=True))


def decide_by_rules(settings: CleanSettings, decisions: Decisions, block: Block) -> dict[str, int]:
    blank, no_value = pl.col("blank"), pl.lit(None, pl.Float64)
    # A blank line between documents is the file's layout, but a blank record is junk.
    empty = {"keep": pl.lit(False), "drop": blank, None: blank & ~pl.col("separator")}
    checks = [("empty", empty[settings.textless], no_value)]
    if settings.language:
        checks.append(("language", ~blank & ~pl.col("language").is_in(settings.language), no_value))
    checks += [(rule.name, fails(rule), pl.col(rule.column)) for rule in settings.rules_in_force]

    reason, value = pl.lit(None, pl.String), no_value
    for name, failed, own_value in reversed(checks):
        reason = pl.when(failed).then(pl.lit(name)).otherwise(reason)
        value = pl.when(failed).then(own_value).otherwise(value)
    return decisions.save(block, block.annotated().with_columns(dropped=reason, value=value))


def describe_failures(block: Block, decided: pl.DataFrame) -> pl.DataFrame:
    if "language" not in decided:
        return decided.select(score="value")
    return decided.select(score="value", detail=pl.format("language: {}", "language"))
