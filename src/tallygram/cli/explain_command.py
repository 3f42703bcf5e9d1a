"""Showing how a model arrives at one probability."""

from tallygram.display.outcome import Outcome
from tallygram.lm.derivation import derive
from tallygram.lm.scorer import open_scorer
from tallygram.lm.token_input import ngram_tokens
from tallygram.running.runner import Runner
from tallygram.settings.explaining import ExplainSettings


def explain(settings: ExplainSettings, runner: Runner) -> Outcome:
    scorer = open_scorer(settings.model)
    *context, word = ngram_tokens(scorer, settings.word, settings.context, not settings.no_bos)
    explanation = derive(scorer.ensemble, context, word)
    return Outcome(explanation.summary(), [], lines=[*explanation.lines()])
