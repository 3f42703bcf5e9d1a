"""Scoring texts with a model, for callers that need not know what kind of model it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.compiling import repays_compiling
from tallygram.errors import InputError
from tallygram.inputs.shards import Sentences
from tallygram.lm.blanks import option_scores
from tallygram.lm.ensemble import Component, Ensemble, components_of
from tallygram.lm.levels import Floats
from tallygram.lm.speller import speller_of
from tallygram.lm.windows import windows_of
from tallygram.store.files import key_of


@dataclass(frozen=True)
class TextScores:
    log10_prob: Floats  # by model and text
    words: NDArray[np.int64]
    tokens: NDArray[np.int64]  # the words and the ends of sentences
    bytes: NDArray[np.int64]


class Scorer:
    """One n-gram model, or several that are compared on their joint vocabulary."""

    def __init__(self, models: Sequence[Sequence[Component]]) -> None:
        self.ensemble = Ensemble([component for model in models for component in model])
        self.speller = speller_of(self.ensemble)
        self.normalized = self.ensemble.normalized
        tokenizer = self.ensemble.tokenizer
        self.signature = f"tokenizer:{tokenizer.name}|keep_case:{tokenizer.keep_case}"
        # A model may be a mixture, so each is a row of weights over all the components.
        owners = np.repeat(np.arange(len(models)), [len(model) for model in models])
        self._weights = np.eye(len(models))[:, owners] * self.ensemble.weights

    @property
    def key(self) -> str:
        """Changes whenever a score could."""
        parts = self.ensemble.components
        return key_of([[p.weight, p.model.settings, p.model.listing.entries] for p in parts])

    def score(self, texts: pl.Series) -> TextScores:
        """A blank text is a sentence without words."""
        sentences, ids = self.speller.sentences(texts, keep_blank=True)
        lengths = sentences.tokens.lengths
        probs, _ = self.ensemble.component_scores(windows_of(ids, lengths, self.ensemble.order))
        firsts = np.flatnonzero(np.diff(sentences.lines, prepend=0))
        starts = (np.cumsum(lengths + 1) - lengths - 1)[firsts]
        with np.errstate(divide="ignore"):
            log10_prob = np.add.reduceat(np.log10(self._weights @ probs), starts, axis=1)
        words, tokens = np.add.reduceat(lengths, firsts), np.add.reduceat(lengths + 1, firsts)
        return TextScores(log10_prob, words, tokens, texts.str.len_bytes().cast(int).to_numpy())

    def score_options(
        self, before: str, options: Sequence[str], after: str, no_bos: bool
    ) -> Floats:
        """The log10 probability of the text with each option in its blank, up to a constant."""
        around = self.speller.around_options(before, options, after, no_bos)
        return option_scores(self.ensemble, *around)

    def expect(self, size: int) -> None:
        """Say that so many bytes of text will be prepared, some 5 for each word."""
        compiled = repays_compiling(size // 5 * self.ensemble.loops)
        self.ensemble.tokenizer = replace(self.ensemble.tokenizer, compiled=compiled)

    def prepare(self, texts: pl.Series, chosen: pl.Series | None = None) -> Sentences:
        """The `chosen` texts of a block, in the form that the stage of scoring takes."""
        return self.speller.tokenize(texts, chosen)


def open_scorer(*folders: Path, needs_perplexity: bool = False) -> Scorer:
    """Refuses several models whose probabilities do not compare."""
    scorer = Scorer([components_of(folder) for folder in folders])
    if needs_perplexity and not scorer.normalized:
        raise InputError(
            f"{folders[0]} uses stupid-backoff, which has no perplexity; "
            "make another from it with `tallygram smooth`"
        )
    return scorer
