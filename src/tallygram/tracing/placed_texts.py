"""From the places of tokens back to a text's own spelling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.token_spans import Span, token_spans
from tallygram.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class _Cut:
    text: str
    spans: Sequence[Span]

    def __len__(self) -> int:
        return len(self.spans)

    def span(self, start: int, end: int) -> Span:
        """Where the tokens from `start` and before `end` lie in `text`."""
        return self.spans[start][0], self.spans[end - 1][1]

    def spelled(self, start: int, end: int) -> str:
        return self.text[slice(*self.span(start, end))]


class _Decoded:
    """Subwords cannot be found in their text, so it is the one that they decode to."""

    def __init__(self, tokenizer: Tokenizer, tokens: Sequence[str]) -> None:
        self._decode, self._tokens = tokenizer.decode, tokens
        self.text = self._decode(tokens)

    def __len__(self) -> int:
        return len(self._tokens)

    def span(self, start: int, end: int) -> Span:
        first, last = (len(self._decode(self._tokens[:place])) for place in (start, end))
        return first + self.text.startswith(" ", first), last

    def spelled(self, start: int, end: int) -> str:
        return self._decode(self._tokens[start:end])


PlacedText = _Cut | _Decoded


def placed_texts(texts: pl.Series, tokenizer: Tokenizer) -> Iterator[PlacedText]:
    if texts.is_empty():
        return
    if isinstance(tokenizer, SubwordTokenizer):
        tokens, start = tokenizer.encode_documents(texts), 0
        for length in tokens.lengths:
            own = tokens.words.gather(tokens.ids[start : start + length])
            yield _Decoded(tokenizer, own.to_list())
            start += length
    else:
        in_one_line = texts.str.replace_all("\n", " ", literal=True)
        yield from map(_Cut, texts, token_spans(in_one_line, tokenizer))
