"""Generating text."""

from dataclasses import replace
from functools import partial

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.answering import RowWork, answer_all
from tallygram.lm.predicting.predictor import Predictor
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import GenerateSettings
from tallygram.tasks.lm.score.answer_rows import continuations


def generate(settings: GenerateSettings, runner: Runner) -> Outcome:
    answer = partial(continuations, Predictor(open_scorer(settings.model)), settings)
    work = RowWork("generate", answer, 500, ("prompt", "context"))
    if not settings.inputs:  # one prompt, whose samples are the rows
        sample = pl.col("sample").cast(pl.String)
        work = replace(work, finish=lambda rows: rows.with_columns(id=sample))
    outcome, rows = answer_all(settings, work, runner)
    if settings.output:
        return outcome
    return replace(outcome, printed=[], lines=rows["text"].to_list())
