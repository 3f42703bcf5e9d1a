"""Where the tokens of a very long text lie, without holding them all in Python."""

import re
from bisect import bisect_right
from itertools import pairwise

import numpy as np
import polars as pl

from tallygram.text.token_spans import Span, token_spans
from tallygram.text.tokenizers import Tokenizer, WhitespaceTokenizer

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
