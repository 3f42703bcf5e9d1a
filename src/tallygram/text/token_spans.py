"""Where each token lies in the text that it was cut from."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from tallygram.command.errors import TallygramError
from tallygram.text.tokenizers import (
    BOS,
    EOS,
    OPENING_MARK,
    SPACE_MARK,
    CharacterTokenizer,
    Tokenizer,
    UnicodeTokenizer,
    WhitespaceTokenizer,
)

Span = tuple[int, int]

_PADDING = re.compile(OPENING_MARK)


def token_spans(texts: pl.Series, tokenizer: Tokenizer) -> Iterator[list[Span]]:
    """For each text, the slice that each token came from, without sentence markers.

    A token may differ from its text in case and composition, so both are folded to one form.
    """
    cut = tokenizer.cut(texts)
    distinct = cut.explode().drop_nulls().unique().to_list()
    folding = _folding({*texts.str.join("").item(), *"".join(distinct)}, tokenizer)
    folded_tokens = {token: token.translate(folding) for token in distinct}
    resized = {chr(code) for code, folded in folding.items() if len(folded) != 1}
    for text, tokens in zip(texts, cut.to_list(), strict=True):
        folded, spans = text.translate(folding), []
        origins: Sequence[int] = range(len(text))
        if not resized.isdisjoint(text):
            origins = [place for place, each in enumerate(text) for _ in folding[ord(each)]]
        # This tokenizer drops an opening marker itself.
        padding = _PADDING.match(text) if isinstance(tokenizer, CharacterTokenizer) else None
        end = padding.end() if padding else 0
        for token in tokens:
            start = folded.find(folded_tokens[token], end)
            if start < 0:
                raise TallygramError(f"cannot place the token {token!r} in {text[:200]!r}")
            end = start + len(folded_tokens[token])
            if token not in (BOS, EOS):
                spans.append((origins[start], origins[end - 1] + 1))
        yield spans


def _folding(characters: set[str], tokenizer: Tokenizer) -> dict[int, str]:
    if not isinstance(tokenizer, UnicodeTokenizer):
        return {ord(each): SPACE_MARK if each in " \t\n\r\v\f" else each for each in characters}
    own = pl.Series([*characters], dtype=pl.String)
    plain = tokenizer.normalized(own.str.to_lowercase()).str.normalize("NFD")
    # A sigma's lower case depends on its neighbours, and composing may reorder marks.
    return {
        ord(character): "".join("\u0300" if unicodedata.combining(c) else c for c in folded)
        for character, folded in zip(own, plain.str.replace("\u03c2", "\u03c3"), strict=True)
    }


_PIECE_CHARACTERS = 1 << 16
_PIECES_AT_ONCE = 64
# No token crosses the start of one of these. A space beside <s> or </s> may not count as a token.
_SPACE = r"(?<=[^\s>])[ \t](?![\s<])"
_MARK_OR_IDEOGRAPH = r"[,.;:。，\u3041-\u3096\u4e00-\u9fa5\u0e01-\u0e2e]"


class LongSpans:
    """As one text's `token_spans`, but found for a piece at a time, as they are asked for."""

    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        self._text, self._tokenizer = text, tokenizer
        self._bounds = _piece_bounds(text, tokenizer)
        counts = []
        for first in range(0, len(self._bounds) - 1, _PIECES_AT_ONCE):
            bounds = self._bounds[first : first + _PIECES_AT_ONCE + 1]
            pieces = pl.Series([text[start:end] for start, end in pairwise(bounds)])
            counts.append(tokenizer.encode(pieces)[0].lengths)
        self._tokens_before = [0, *np.concatenate(counts).cumsum().tolist()]
        self._recent: dict[int, list[Span]] = {}

    def __getitem__(self, token: int) -> Span:
        piece = bisect_right(self._tokens_before, token) - 1
        offset = self._bounds[piece]
        if piece not in self._recent:
            # Matches come in order, but one may begin in the piece before.
            self._recent = {n: spans for n, spans in self._recent.items() if n >= piece - 1}
            own = pl.Series([self._text[offset : self._bounds[piece + 1]]])
            self._recent[piece] = next(token_spans(own, self._tokenizer))
        start, end = self._recent[piece][token - self._tokens_before[piece]]
        return offset + start, offset + end


def _piece_bounds(text: str, tokenizer: Tokenizer) -> list[int]:
    only_spaces = isinstance(tokenizer, WhitespaceTokenizer)
    pattern = re.compile(_SPACE if only_spaces else f"{_SPACE}|{_MARK_OR_IDEOGRAPH}")
    bounds = [0]
    while cut := pattern.search(text, bounds[-1] + _PIECE_CHARACTERS):
        bounds.append(cut.start())
    return [*bounds, len(text)]
