"""Classifying texts with one model for each class."""

from functools import partial

from tallygram.display.outcome import Outcome
from tallygram.flows.stages.answering import RowWork, answer_all
from tallygram.lm.scorer import open_scorer
from tallygram.running.runner import Runner
from tallygram.settings.model_use import ClassifySettings
from tallygram.tasks.score.answer_rows import classes


def classify(settings: ClassifySettings, runner: Runner) -> Outcome:
    labels, folders = zip(*settings.model, strict=True)
    answer = partial(classes, open_scorer(*folders, memory=runner.shared_memory), labels)
    return answer_all(settings, RowWork("classify", answer, 10_000), runner)[0]
