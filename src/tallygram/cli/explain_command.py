"""Showing how a model arrives at one probability."""

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.lm.explaining.explanation import derive
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.settings.using import ExplainSettings
from tallygram.lm.token_input import ngram_tokens


def explain(settings: ExplainSettings, runner: Runner) -> Outcome:
    scorer = open_scorer(settings.model)
    *context, word = ngram_tokens(scorer, settings.word, settings.context, not settings.no_bos)
    explanation = derive(scorer.ensemble, context, word)
    return Outcome(explanation.summary(), [], lines=[*explanation.lines()])
