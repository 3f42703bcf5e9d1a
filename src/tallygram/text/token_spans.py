"""Where each token lies in the text that it was cut from."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import polars as pl

from tallygram.command.errors import TallygramError
from tallygram.text.tokenizers import (
    BOS,
    EOS,
    SPACE_MARK,
    CharacterTokenizer,
    Tokenizer,
    UnicodeTokenizer,
)

Span = tuple[int, int]

_PADDING = re.compile(r"\s*<s>\s*|", re.ASCII)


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
            if (start := folded.find(folded_tokens[token], end)) < 0:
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
