"""Minimal pairs: does a model find the good sentence likelier than the bad one?"""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.answering import RowWork, answer_all
from tallygram.inputs.records import Wanted
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import PairsSettings
from tallygram.tasks.lm.score.answer_rows import BAD, GOOD, checked_pairs, preferences

_MANY_TIES = 0.05


def pairs(settings: PairsSettings, runner: Runner) -> Outcome:
    figures: dict[str, Any] = {}

    def tallied(rows: pl.LazyFrame) -> pl.LazyFrame:
        ties = (pl.col("pred") == "tie").sum()
        tally = rows.select(right=pl.sum("score"), ties=ties, accuracy=pl.mean("score"))
        figures.update(tally.collect().row(0, named=True))
        return rows

    columns = {
        "good": Wanted(settings.text_column, "--text-column", GOOD),
        "bad": Wanted(settings.bad_column, "--bad-column", BAD),
        "group": Wanted(settings.by, "--by", ("group",), ("uid",)),
        "pair": Wanted(None, "--id", ("pairid",)),
    }
    scorer = open_scorer(settings.model, how=settings, memory=runner.shared_memory)
    answer = partial(preferences, scorer)
    work = RowWork("pairs", answer, 1000, GOOD, columns, checked_pairs, tallied, keeps_keys=False)
    outcome, _ = answer_all(settings, work, runner)
    figures = {"rows": outcome.summary["rows"], **figures}
    if figures["ties"] > _MANY_TIES * figures["rows"]:
        outcome.warnings.append(
            f"{figures['ties']:,} of {figures['rows']:,} pairs tie, and count as wrong; check "
            "that the sentences differ, and that the model knows the words in which they do"
        )
    printed = [PrintedTable.of_figures("Minimal pairs", figures)]
    headline = f"{figures['right']:,} of {figures['rows']:,} pairs right"
    return replace(outcome, summary=figures, printed=printed, headline=headline)
