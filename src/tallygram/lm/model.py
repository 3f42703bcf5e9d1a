"""A model in use from Python."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.config.models import PredictSettings
from tallygram.errors import InputError
from tallygram.lm.describe import describe
from tallygram.lm.levels import Floats
from tallygram.lm.lookup import Lookup
from tallygram.lm.scores import ScoredSentences
from tallygram.lm.stored import StoredModel
from tallygram.lm.vocabulary import BOS_ID, ids_of
from tallygram.lm.windows import windows_of
from tallygram.text.corpus import split_lines, tokenize_sentences

# A layer takes a few megabytes.
_KEPT_LAYERS = 512


class Model:
    """A stored model. Parts of it are read as they are first needed."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._stored = StoredModel.open(Path(folder))
        self._lookup = Lookup(self._stored, _KEPT_LAYERS)

    def __repr__(self) -> str:
        return f"Model({os.fspath(self)!r})"

    def __fspath__(self) -> str:
        return str(self._stored.listing.folder.parent)

    def info(self) -> dict[str, Any]:
        """Settings, sizes, discounts and views, as `tallygram info --json` prints them."""
        return describe(self._stored.manifest)

    def predict(self, context: str = "", k: int = 10, *, no_bos: bool = False) -> pl.DataFrame:
        """The `k` likeliest next words, as `word, prob`. Ties go to the more frequent word."""
        asked = PredictSettings.parse({"model": self, "context": context, "k": k, "no_bos": no_bos})
        prob = self._lookup.distribution(self._history(asked.context, asked.no_bos))
        best = _top(prob, asked.k)
        return pl.DataFrame({"word": self._stored.vocabulary["word"][best], "prob": prob[best]})

    def score(self, texts: str | Iterable[str], *, per_token: bool = False) -> pl.DataFrame:
        """A row for each text that is not blank, or for each token. `line` counts texts from 1."""
        cells = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(cell, str) for cell in cells):
            raise InputError("Model.score takes a text or a list of texts; for files, use score()")
        rows = pl.DataFrame({"text": cells}, {"text": pl.String})
        rows = split_lines(rows.with_columns(line=pl.int_range(1, pl.len() + 1)))
        sentences = tokenize_sentences(rows, self._stored.tokenizer, Counter())
        tokens = sentences.tokens
        ids = ids_of(tokens.words, self._stored.vocabulary.lazy())[tokens.ids]
        windows = windows_of(ids, tokens.lengths, self._stored.order)
        scored = ScoredSentences(sentences, ids, *self._lookup.score(windows))
        return scored.token_rows() if per_token else scored.line_rows()

    def _history(self, context: str, no_bos: bool) -> list[int]:
        tokens, _ = self._stored.tokenizer(pl.Series([context]))
        ids: list[int] = ids_of(tokens.words, self._stored.vocabulary.lazy())[tokens.ids].tolist()
        return ids if no_bos else [BOS_ID, *ids]


def _top(prob: Floats, k: int) -> list[int]:
    floor = np.partition(prob, -k)[-k] if k < len(prob) else 0
    candidates = np.flatnonzero((prob >= floor) & (prob > 0))
    best: list[int] = candidates[np.argsort(-prob[candidates], kind="stable")[:k]].tolist()
    return best
