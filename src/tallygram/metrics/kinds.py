"""The kinds of evaluation."""

from tallygram.config.evaluation import EvalSettings, LabelSettings, TagSettings, TextSettings
from tallygram.metrics.evaluator import Evaluator
from tallygram.metrics.labels import LabelEvaluator
from tallygram.metrics.tags import TagEvaluator


def evaluator_for(settings: EvalSettings) -> Evaluator:
    if isinstance(settings, LabelSettings):
        return LabelEvaluator(settings)
    if isinstance(settings, TagSettings):
        return TagEvaluator(settings.scheme)
    assert isinstance(settings, TextSettings)
    # Imported here because Numba takes half a second, which labels need not pay.
    from tallygram.metrics.text import TextEvaluator

    return TextEvaluator(settings)
