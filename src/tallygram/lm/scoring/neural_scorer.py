"""Scoring texts with a causal neural model, in lm-evaluation-harness's rolling windows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.imports import require_extra
from tallygram.command.values import NeuralName
from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.scores import Blank, TextScores, spelling_bits, text_scores
from tallygram.lm.settings.neural import NeuralUse
from tallygram.store.files import key_of

if TYPE_CHECKING:
    from tallygram.lm.scoring.transformer import Transformer

# A batch holds a number for each of its tokens and each word of the vocabulary.
_BATCH_TOKENS = 1024
_USUAL_WINDOW = 2048
# One task at a time runs a model, since torch takes every core, or the whole device.
_RUNNING = Lock()


@dataclass(frozen=True)
class NeuralScorer:
    """It holds no weights, so it can be sent to a worker. Each process loads those once."""

    name: NeuralName
    revision: str
    tokenizer_key: str  # a hash of the vocabulary
    window: int
    device: str
    batch_size: int | None

    @classmethod
    def open(cls, name: NeuralName, how: NeuralUse) -> Self:
        require_extra("neural", str(name), "torch", "transformers")
        from tallygram.lm.scoring.transformer import open_transformer, revision_of, usable_device

        with _RUNNING:
            device, revision = usable_device(how.device), revision_of(name)
            model = open_transformer(name, revision, device)
        if how.window and how.window > (model.positions or math.inf):
            raise InputError(
                f"{name} sees at most {model.positions:,} tokens; give a smaller --window"
            )
        window = how.window or min(model.positions or _USUAL_WINDOW, _USUAL_WINDOW)
        return cls(name, revision, model.vocabulary, window, device, how.batch_size)

    @property
    def signature(self) -> str:
        model = f"{self.name}@{self.revision[:12]}".replace("|", " ")
        return f"tokenizer:hf-{self.tokenizer_key[:8]}|window:{self.window}|model:{model}"

    @property
    def key(self) -> str:
        return key_of(["neural", self.revision, self.window])

    def score(self, texts: pl.Series) -> TextScores:
        """`words` are those between white space. An empty text has probability 1."""
        return text_scores(texts, self.rows(texts))

    def score_options(self, blanks: Sequence[Blank], no_bos: bool) -> Floats:
        texts = [before + each + after for before, options, after in blanks for each in options]
        return self.rows(pl.Series(texts))["log10_prob"].to_numpy()

    def cuts_alike(self, one: str, other: str) -> bool:
        with self._running() as model:
            first, second = model.encode([one, other])
        return first == second

    def rows(self, texts: pl.Series) -> pl.DataFrame:
        """For each text: `tokens`, `oov`, `log10_prob`, `known_log10_prob` and `spelling_bits`."""
        # Equal texts must tie, which they might not in different batches.
        distinct = texts.unique(maintain_order=True)
        with self._running() as model:
            ids = model.encode(distinct.to_list())
            found = self._token_scores(model, ids)
            rows = []
            for text, own_ids, own in zip(distinct, ids, found, strict=True):
                unknown = np.array(own_ids[1:]) == model.unknown_id
                oov = int(unknown.sum())
                bits = spelling_bits(model.unknown_bytes(text), oov) if oov else 0
                rows.append((text, len(own), oov, own.sum(), own[~unknown].sum(), bits))
        schema = {"text": str, "tokens": int, "oov": int, "log10_prob": float}
        schema |= {"known_log10_prob": float, "spelling_bits": int}
        scored = pl.DataFrame(rows, schema, orient="row")
        return texts.to_frame("text").join(scored, "text", maintain_order="left").drop("text")

    def _token_scores(self, model: "Transformer", ids: list[list[int]]) -> list[Floats]:
        """Like lengths share a batch. The longest go first, so a lack of memory shows at once."""
        found = [np.zeros(len(own) - 1) for own in ids]
        waiting = [
            (text, window)
            for text, own in enumerate(found)
            for window in rolling_windows(len(own), self.window)
        ]
        waiting.sort(key=lambda each: each[1].size)
        while waiting:
            size = self.batch_size or max(_BATCH_TOKENS // waiting[-1][1].size, 1)
            batch = [waiting.pop() for _ in range(min(size, len(waiting)))]
            scores = model.log10_probs([ids[text][w.start : w.end + 1] for text, w in batch])
            for (text, (start, first, end)), own in zip(batch, scores, strict=True):
                found[text][first:end] = own[first - start : end - start]
        return found

    @contextmanager
    def _running(self) -> Iterator["Transformer"]:
        from tallygram.lm.scoring.transformer import open_transformer

        with _RUNNING:
            yield open_transformer(self.name, self.revision, self.device)


class Window(NamedTuple):
    """Places in a text's tokens. The model predicts from `start`, and scores count from `first`."""

    start: int
    first: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


def rolling_windows(tokens: int, window: int) -> Iterator[Window]:
    """Each token is scored once. The last window reaches back for more context."""
    for first in range(0, tokens, window):
        end = min(first + window, tokens)
        yield Window(max(end - window, 0), first, end)
