"""Predicting words, for Python's Model and the commands alike."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tallygram.command.errors import InputError
from tallygram.lm.counting.levels import Floats
from tallygram.lm.predicting.blanks import vocabulary_scores
from tallygram.lm.predicting.generation import continue_sentence, softmax10, top
from tallygram.lm.scoring.scorer import NgramScorer, Scorer
from tallygram.lm.scoring.scores import Blank
from tallygram.lm.settings.using import Decoding, WordListing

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

    def cloze(
        self, questions: Iterable[tuple[str, Sequence[str] | None]], how: WordListing
    ) -> list[Ranked]:
        """Rank each text's options, or all words. Probabilities are shares among those."""
        blanks = [_blank(text, options) for text, options in questions]
        given = [blank for blank in blanks if blank.options]
        scores = self._any_scorer.score_options(given, how.no_bos) if given else np.empty(0)
        found, done = [], 0
        for blank in blanks:
            if not blank.options:
                found.append(self._best_words(blank, how))
                continue
            prob = softmax10(scores[done : done + len(blank.options)])
            done += len(blank.options)
            best = top(prob, how.k)
            found.append(([blank.options[place] for place in best], prob[best].tolist()))
        return found

    def _best_words(self, blank: Blank, how: WordListing) -> Ranked:
        ensemble, speller = self._scorer.ensemble, self._scorer.speller
        sentence = speller.own_sentence(blank.before, blank.after, how.no_bos)
        before, after, fits = speller.around_blank(*sentence)
        scores = np.where(fits, vocabulary_scores(ensemble, before, after), -np.inf)
        words, probs = self._likeliest(softmax10(scores), how.k)
        return [word.removeprefix(" ") for word in words], probs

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


def _blank(text: str, options: Sequence[str] | None) -> Blank:
    sides = re.split(BLANK, text)
    if len(sides) != 2:
        raise InputError(f"{text[:80]!r} has {len(sides) - 1} blanks; write exactly one, as ____")
    return Blank(sides[0], options or (), sides[1])
