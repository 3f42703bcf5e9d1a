"""A model in use from Python."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.errors import InputError
from tallygram.lm.describe import describe
from tallygram.lm.predictor import Predictor
from tallygram.lm.scorer import open_scorer
from tallygram.lm.scores import ScoredSentences
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, UNK_ID
from tallygram.lm.windows import windows_of
from tallygram.perplexity import perplexity
from tallygram.settings.model_use import Decoding, Filling, WordListing
from tallygram.settings.options import suggestion
from tallygram.settings.urls import as_named
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.model_views import model_views
from tallygram.sql.views import names_of

# Beyond this many characters, scoring as a batch is the quicker way.
_LONGEST_QUICK_TEXT = 2000


class Model:
    """A stored model or mixture. Its partitions are read as they are first needed, and kept."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).absolute()
        self._scorer = open_scorer(Path(folder))
        self._predictor = Predictor(self._scorer)
        self._stored = StoredModel.open(Path(folder))

    def __repr__(self) -> str:
        return f"Model({as_named(self)!r})"

    def __fspath__(self) -> str:
        return str(self._folder)

    def info(self) -> dict[str, Any]:
        """Settings, sizes, discounts and views, as `tallygram info --json` prints them."""
        return describe(self._stored.manifest)

    def table(self, view: str) -> pl.DataFrame:
        """All rows of any view, such as `ngrams_2`, with words as text and in no fixed order."""
        views = model_views(self._stored.manifest, self._folder)
        names = names_of(views)
        if view not in names:
            raise InputError(f"{self._folder} has no view {view!r}; {suggestion(view, names)}")
        self._stored.listing.verify()
        with connect_with(views, {}) as database, explained(f"reading {view}"):
            return pl.DataFrame(database.table(view).pl())

    def predict(self, context: str = "", k: int = 10, *, no_bos: bool = False) -> pl.DataFrame:
        """The `k` likeliest next words, as `word, prob`. Ties go to the more frequent word."""
        how = WordListing.parse({"k": k, "no_bos": no_bos})
        return _ranked(*self._predictor.predict(_one_text(context), how))

    def cloze(
        self, text: str, options: Iterable[str] | None = None, **settings: Any
    ) -> pl.DataFrame:
        """The best fillings of the blank (`____`) in `text`, as `word, prob`."""
        listed = options if options is None or isinstance(options, str) else list(options)
        how = Filling.parse({"options": listed, **settings})
        return _ranked(*self._predictor.cloze(_one_text(text), how.options, how))

    def generate(self, prompt: str = "", **settings: Any) -> pl.DataFrame:
        """A row for each sample: the continuation `pred`, the whole `text`, and `log10_prob`."""
        return pl.DataFrame(
            self._predictor.generate(_one_text(prompt), Decoding.parse(settings), row=0)
        )

    def score(self, texts: str | Iterable[str], *, per_token: bool = False) -> pl.DataFrame:
        """A row for each text that is not blank, or for each token. `line` counts texts from 1."""
        ensemble, speller = self._scorer.ensemble, self._scorer.speller
        quick = isinstance(texts, str) and not per_token and len(texts) < _LONGEST_QUICK_TEXT
        if quick and not re.search("[\r\n]", str(texts)) and (words := speller.ids(str(texts))):
            return self._sentence_row(words)
        cells = [texts] if isinstance(texts, str | os.PathLike) else texts
        sentences, ids = speller.sentences(pl.Series(list(map(_one_text, cells)), dtype=pl.String))
        prob, matched = ensemble.score(windows_of(ids, sentences.tokens.lengths, ensemble.order))
        scored = ScoredSentences(sentences, ids == UNK_ID, prob, matched, ensemble.normalized)
        return scored.token_rows() if per_token else scored.line_rows()

    def _sentence_row(self, words: list[int]) -> pl.DataFrame:
        probs = self._scorer.ensemble.sentence_probs([BOS_ID, *words, EOS_ID])
        log10_prob = sum(map(math.log10, probs)) if all(probs) else -math.inf
        counts = {"line": 1, "tokens": len(probs), "oov": words.count(UNK_ID)}
        columns = [pl.Series(name, [count], pl.Int64) for name, count in counts.items()]
        figures = {
            "log10_prob": log10_prob,
            "perplexity": perplexity(log10_prob, len(probs)) if self._scorer.normalized else None,
        }
        return pl.DataFrame(
            columns + [pl.Series(name, [value], pl.Float64) for name, value in figures.items()]
        )


def _ranked(words: list[str], probs: list[float]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series("word", words, pl.String), pl.Series("prob", probs, pl.Float64)])


def _one_text(text: Any) -> str:
    if not isinstance(text, str):
        raise InputError(
            f"a model's methods take texts, not {text!r}; files go to tallygram's functions"
        )
    return text
