"""Marking what a prediction and its gold value have in common."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from tallygram.text.scripts import UNSPACED_CHARACTER, WORD_PART

# Pieces of text, each with whether to mark it.
Marked = list[tuple[str, bool]]

_LONGEST_TEXT = 1500


def marked_texts(gold: str, pred: str) -> tuple[Marked, Marked]:
    """Words are marked whole, which keeps joined scripts joined."""
    texts = [
        text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…" for text in (gold, pred)
    ]
    pattern = rf"(?s){UNSPACED_CHARACTER}|{WORD_PART}+|."
    pieces = pl.Series(texts).str.extract_all(pattern).to_list()
    return _marked(pieces[0], pieces[1]), _marked(pieces[1], pieces[0])


def marked_labels(gold: str | list[str], pred: Any) -> tuple[Marked, Marked]:
    if isinstance(gold, str):
        return [(gold, False)], [(pred or "", False)]
    pred = pred or []
    return _spaced([(g, g in pred) for g in gold]), _spaced([(p, p in gold) for p in pred])


def marked_tags(
    gold: Sequence[str], pred: Sequence[str | None], tokens: Sequence[str] | None
) -> tuple[Marked, Marked]:
    """Here the marks are on the tags that differ, since most agree."""

    def side(tags: Sequence[str | None]) -> Marked:
        words = tokens if tokens and len(tokens) == len(tags) else [None] * len(tags)
        shown = [
            (f"{word}/{tag}" if word and (g != p or tag != "O") else word or str(tag), g != p)
            for word, tag, g, p in zip(words, tags, gold, pred, strict=True)
        ]
        return _spaced(shown[:300])

    return side(gold), side(pred)


def _marked(pieces: list[str], others: list[str]) -> Marked:
    unused = Counter(map(_folded, others))
    marked = []
    for piece in pieces:
        shared = bool(re.match(r"[^\W_]", piece)) and unused[_folded(piece)] > 0
        unused[_folded(piece)] -= 1
        marked.append((piece, shared))
    return marked


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower())


def _spaced(pieces: Marked) -> Marked:
    return [part for piece in pieces for part in (piece, (" ", False))]
