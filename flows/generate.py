"""Generating text."""

from dataclasses import replace
from functools import partial

import polars as pl

from tallygram.config.model_use import GenerateSettings
from tallygram.flows.outcomes.outcome import Outcome
from tallygram.flows.running.runner import Runner
from tallygram.flows.stages.rows import RowWork, answer_all
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.usage import Usage
from tallygram.tasks.answer_rows import continuations


def generate(settings: GenerateSettings, runner: Runner) -> Outcome:
    answer = partial(continuations, Usage(Ensemble.open(settings.model)), settings)
    work = RowWork("generate", answer, 500, ("prompt", "context"))
    if not settings.inputs:  # one prompt, whose samples are the rows
        work = replace(
            work, finish=lambda rows: rows.with_columns(id=pl.col("sample").cast(pl.String))
        )
    outcome, rows = answer_all(settings, work, runner)
    return (
        outcome if settings.output else replace(outcome, exhibits=[], lines=rows["text"].to_list())
    )
