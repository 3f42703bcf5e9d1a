"""Predicting the next word."""

from tallygram.config.models import PredictSettings
from tallygram.flows.outcome import Exhibit, Outcome
from tallygram.flows.runner import Runner
from tallygram.lm.model import Model


def predict(settings: PredictSettings, runner: Runner) -> Outcome:
    words = Model(settings.model).predict(settings.context, settings.k, no_bos=settings.no_bos)
    unseen = "the model gives every word probability 0 here, since it never saw this context"
    return Outcome(
        {"predictions": words.to_dicts()},
        [Exhibit("Next words", words.columns, words.rows())],
        warnings=[] if words.height else [unseen],
    )
