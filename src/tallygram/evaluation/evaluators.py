"""The evaluator that settings ask for, and the metrics of each kind of evaluation."""

from collections.abc import Sequence

from tallygram.command.imports import load
from tallygram.evaluation.metrics.additions import WithAdditions
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.metrics.labels import LABEL_METRICS
from tallygram.evaluation.metrics.tags import TAG_METRICS
from tallygram.evaluation.metrics.text import text_metrics
from tallygram.evaluation.settings.shared import AnswerSettings, EvalSettings
from tallygram.runs.statistics.metric import Metric

_METRICS = {"labels": LABEL_METRICS, "tags": TAG_METRICS}


def evaluator_for(settings: EvalSettings) -> Evaluator:
    evaluator: Evaluator = load(settings.evaluator)(settings)
    if isinstance(settings, AnswerSettings) and (
        settings.extract or settings.gold_extract or settings.functions
    ):
        return WithAdditions(evaluator, settings)
    return evaluator


def built_in_metrics(kind: str) -> Sequence[Metric]:
    return text_metrics() if kind == "text" else _METRICS.get(kind, ())
