"""Scoring texts with a model, for callers that need not know what kind of model it is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, overload

import numpy as np
import polars as pl

from tallygram.command.compiling import repays_compiling
from tallygram.command.errors import InputError
from tallygram.command.values import NeuralName
from tallygram.inputs.shards import Sentences
from tallygram.lm.counting.levels import Floats
from tallygram.lm.counting.windows import windows_of
from tallygram.lm.predicting.blanks import option_scores
from tallygram.lm.scoring.ensemble import Component, Ensemble, components_of
from tallygram.lm.scoring.kenlm_scorer import KenlmScorer
from tallygram.lm.scoring.neural_scorer import NeuralScorer
from tallygram.lm.scoring.scores import Blank, TextScores
from tallygram.lm.scoring.speller import speller_of
from tallygram.lm.settings.kenlm import KenlmFile, KenlmUse
from tallygram.lm.settings.neural import ModelName, NeuralUse
from tallygram.store.files import key_of
from tallygram.text.tokenizers import CUTTING_VERSION


class Scorer(Protocol):
    @property
    def signature(self) -> str:
        """What decides its figures, beside the text."""

    @property
    def key(self) -> str:
        """Changes whenever a score could."""

    @property
    def tokenizer_key(self) -> str:
        """Equal for those that cut a text alike."""

    def score(self, texts: pl.Series) -> TextScores: ...

    def cuts_alike(self, one: str, other: str) -> bool:
        """Whether its tokenizer loses the difference between two texts."""

    def score_options(self, blanks: Sequence[Blank], no_bos: bool) -> Floats:
        """The log10 probability of each text with each of its options, up to a constant a text."""


class NgramScorer:
    """One n-gram model, or several that are compared on their joint vocabulary."""

    def __init__(self, models: Sequence[Sequence[Component]]) -> None:
        self.ensemble = Ensemble([component for model in models for component in model])
        self.speller = speller_of(self.ensemble)
        self.normalized = self.ensemble.normalized
        tokenizer = self.ensemble.tokenizer
        self.signature = f"tokenizer:{tokenizer.name}|keep_case:{tokenizer.keep_case}"
        self.tokenizer_key = self.signature
        # A model may be a mixture, so each is a row of weights over all the components.
        owners = np.repeat(np.arange(len(models)), [len(model) for model in models])
        self._weights = np.eye(len(models))[:, owners] * self.ensemble.weights

    @property
    def key(self) -> str:
        parts = self.ensemble.components
        models = [[p.weight, p.model.settings, p.model.listing.entries] for p in parts]
        return key_of([CUTTING_VERSION, models])

    def score(self, texts: pl.Series) -> TextScores:
        """Score each text. A blank one is a sentence without words."""
        sentences, ids = self.speller.sentences(texts, keep_blank=True)
        lengths = sentences.tokens.lengths
        probs, _ = self.ensemble.component_scores(windows_of(ids, lengths, self.ensemble.order))
        firsts = np.flatnonzero(np.diff(sentences.lines, prepend=0))
        starts = (np.cumsum(lengths + 1) - lengths - 1)[firsts]
        with np.errstate(divide="ignore"):
            log10_prob = np.add.reduceat(np.log10(self._weights @ probs), starts, axis=1)
        words, tokens = np.add.reduceat(lengths, firsts), np.add.reduceat(lengths + 1, firsts)
        return TextScores(log10_prob, words, tokens, texts.str.len_bytes().cast(int).to_numpy())

    def score_options(self, blanks: Sequence[Blank], no_bos: bool) -> Floats:
        around = [
            self.speller.around_options(options, *self.speller.own_sentence(before, after, no_bos))
            for before, options, after in blanks
        ]
        return option_scores(self.ensemble, around)

    def cuts_alike(self, one: str, other: str) -> bool:
        first, second = self.ensemble.tokenizer.cut_each(pl.Series([one, other]))
        return first == second

    def expect(self, size: int) -> None:
        """Say that so many bytes of text will be prepared, some 5 for each word."""
        compiled = repays_compiling(size // 5 * self.ensemble.loops)
        self.ensemble.tokenizer = replace(self.ensemble.tokenizer, compiled=compiled)

    def prepare(self, texts: pl.Series, chosen: pl.Series | None = None) -> Sentences:
        """The `chosen` texts of a block, in the form that the stage of scoring takes."""
        return self.speller.tokenize(texts, chosen)


# These take each text as it is, and give a row for it.
TextScorer = NeuralScorer | KenlmScorer


@overload
def open_scorer(*models: Path, needs_perplexity: bool = False, memory: int = 0) -> NgramScorer: ...
@overload
def open_scorer(
    *models: ModelName, how: NeuralUse, needs_perplexity: bool = False, memory: int = 0
) -> Scorer: ...
def open_scorer(
    *models: ModelName,
    how: NeuralUse | None = None,
    needs_perplexity: bool = False,
    memory: int = 0,
) -> Scorer:
    """One neural model or KenLM file, or n-gram models, if their probabilities compare.

    `memory` is what lookup tables and the models' vocabularies may take together.
    """
    folders = [model for model in models if isinstance(model, Path)]
    if isinstance(models[0], NeuralName):
        return NeuralScorer.open(models[0], how or NeuralUse())
    if isinstance(models[0], KenlmFile) and isinstance(how, KenlmUse):
        return KenlmScorer.open(models[0], how.tokenizer_file, how.preprocess)
    scorer = NgramScorer([components_of(folder) for folder in folders])
    scorer.ensemble.lookups.memory = memory
    if needs_perplexity and not scorer.normalized:
        raise InputError(
            f"{folders[0]} uses stupid-backoff, which has no perplexity; "
            "make another from it with `tallygram smooth`"
        )
    return scorer


def share_memory(scorers: Iterable[Scorer | None]) -> None:
    """Make the scorers of one command count each other's tables and words against --memory."""
    lookups = [each.ensemble.lookups for each in scorers if isinstance(each, NgramScorer)]
    for own in lookups:
        own.neighbours = [other for other in lookups if other is not own]


def refuse_other_tokens(first: Scorer, second: Scorer, names: Sequence[ModelName]) -> None:
    """Perplexities compare only between models that cut a text alike."""
    if first.tokenizer_key != second.tokenizer_key:
        raise InputError(
            f"{' and '.join(map(str, names))} have different tokenizers, so their probabilities "
            "do not compare; use two with the same --tokenizer or --tokenizer-file, or two "
            "neural models with the same vocabulary"
        )
