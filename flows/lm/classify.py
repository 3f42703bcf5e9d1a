"""Classifying texts with one model for each class."""

from functools import partial

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.answering import RowWork, answer_all
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import ClassifySettings
from tallygram.tasks.lm.score.answer_rows import classes


def classify(settings: ClassifySettings, runner: Runner) -> Outcome:
    labels, folders = zip(*settings.model, strict=True)
    answer = partial(classes, open_scorer(*folders, memory=runner.shared_memory), labels)
    return answer_all(settings, RowWork("classify", answer, 10_000), runner)[0]
