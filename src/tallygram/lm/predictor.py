"""Predicting words, for Python's Model and the commands alike."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tallygram.errors import InputError
from tallygram.lm.blanks import vocabulary_scores
from tallygram.lm.generation import continue_sentence
from tallygram.lm.levels import Floats
from tallygram.lm.ranking import softmax10, top
from tallygram.lm.scorer import NgramScorer, Scorer
from tallygram.settings.model_use import Decoding, WordListing

BLANK = "_{2,}"

# Words, best first, and their probabilities.
Ranked = tuple[list[str], list[float]]


class Predictor:
    def __init__(self, scorer: Scorer) -> None:
        self._any_scorer = scorer

    @property
    def _scorer(self) -> NgramScorer:
        if not isinstance(self._any_scorer, NgramScorer):
            raise InputError(
                "a neural model needs words to choose from; give --options, or an options "
                "column with some in every row"
            )
        return self._any_scorer

    def predict(self, context: str, how: WordListing) -> Ranked:
        history = self._scorer.speller.history(context, how.no_bos)
        return self._likeliest(self._scorer.ensemble.distribution(history), how.k)

    def cloze(self, text: str, options: Sequence[str] | None, how: WordListing) -> Ranked:
        """Probabilities are shares among the candidates."""
        sides = re.split(BLANK, text)
        if len(sides) != 2:
            raise InputError(
                f"{text[:80]!r} has {len(sides) - 1} blanks; write exactly one, as ____"
            )
        if not options:
            ensemble, speller = self._scorer.ensemble, self._scorer.speller
            before, after, fits = speller.around_blank(sides[0], sides[1], how.no_bos)
            scores = np.where(fits, vocabulary_scores(ensemble, before, after), -np.inf)
            words, probs = self._likeliest(softmax10(scores), how.k)
            return [word.removeprefix(" ") for word in words], probs
        prob = softmax10(self._any_scorer.score_options(sides[0], options, sides[1], how.no_bos))
        best = top(prob, how.k)
        return [options[place] for place in best], prob[best].tolist()

    def generate(self, prompt: str, how: Decoding, row: int) -> list[dict[str, Any]]:
        speller = self._scorer.speller
        history = speller.history(prompt, how.no_bos)
        samples = []
        for sample in range(how.count):
            # A stream of its own, so that a sample does not depend on how the work is divided.
            random = np.random.default_rng([how.seed, row, sample])
            words, log10_prob = continue_sentence(self._scorer.ensemble, history, how, random)
            added, whole = speller.text(words), speller.text(words, prompt)
            samples.append(
                {"sample": sample + 1, "pred": added, "text": whole, "log10_prob": log10_prob}
            )
        return samples

    def _likeliest(self, prob: Floats, k: int) -> Ranked:
        best = top(prob, k)
        return self._scorer.speller.shown(best.tolist()), prob[best].tolist()
