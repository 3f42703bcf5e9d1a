"""Filling blanks."""

from functools import partial

import polars as pl

from tallygram.config.model_use import ClozeSettings
from tallygram.flows.outcomes.outcome import Outcome
from tallygram.flows.running.runner import Runner
from tallygram.flows.stages.rows import Batches, RowWork, ranked_outcome
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.usage import BLANK, Usage
from tallygram.tasks.answer_rows import fillings
from tallygram.text.records import Wanted


def cloze(settings: ClozeSettings, runner: Runner) -> Outcome:
    answer = partial(fillings, Usage(Ensemble.open(settings.model)), settings)
    extras = {"options": Wanted(None, "a column name", ("options", "choices", "candidates"))}
    work = RowWork("cloze", answer, 200, ("question",), extras, _checked)
    return ranked_outcome(settings, work, runner)


def _checked(batches: Batches) -> Batches:
    for table, batch in batches:
        for line in batch["line"].filter(batch["text"].str.count_matches(BLANK) != 1):
            raise table.fault(line, "the text must have exactly one blank, written as ____")
        if batch.schema.get("options") == pl.String:
            batch = batch.with_columns(
                pl.col("options").str.extract_all(r"[^,|\s](?:[^,|]*[^,|\s])?")
            )
        yield table, batch.with_columns(pl.col("^options$").list.drop_nulls())
