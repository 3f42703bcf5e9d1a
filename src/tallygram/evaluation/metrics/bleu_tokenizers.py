"""BLEU's tokenizers. Those that sacreBLEU has give its tokens, quirks included."""

from collections.abc import Callable
from functools import lru_cache

import polars as pl

from tallygram.text.scripts import PYTHON_SPACE, UNSPACED_CHARACTER
from tallygram.text.subword_codecs import codec_of
from tallygram.text.tokens import Tokens, split_words, tokenize_by_chunk, words_in

Rules = list[tuple[str, str]]

_APART = " ${0} "
# mteval-v13a: ASCII symbols stand alone, but a stop or comma between digits does not.
_WESTERN: Rules = [
    (r"[[:punct:]--[-'.,]]", _APART),
    (r"([^0-9])([.,])", "${1} ${2} "),
    (r"([.,])([^0-9])", " ${1} ${2}"),
    (r"([0-9])-", "${1} - "),
]
# mteval-v14's international rules: the same idea, by Unicode category.
_INTERNATIONAL: Rules = [
    (r"(\P{N})(\p{P})", "${1} ${2} "),
    (r"(\p{P})(\P{N})", " ${1} ${2}"),
    (r"\p{S}", _APART),
]
# sacreBLEU means U+20000 to U+2A6D6 by its first range, but in effect has these symbols instead.
_CHINESE = (
    r"[\u2001-\u2A6D\u2E80-\u2FDF\u2FF0-\u303F\u3100-\u312F\u31A0-\u31EF\u3200-\u4DB5"
    r"\u4E00-\u9FBB\uF900-\uFA2D\uFA30-\uFA6A\uFA70-\uFAD9\uFE10-\uFE1F\uFE30-\uFE4F\uFF00-\uFFEF]"
)
_ENTITIES: Rules = [("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")]


def _apply(rules: Rules, texts: pl.Series) -> pl.Series:
    for pattern, replacement in rules:
        texts = texts.str.replace_all(pattern, replacement)
    return texts


def _cut_13a(chunks: pl.Series) -> pl.Series:
    unwrapped: Rules = [("<skipped>", ""), ("-\n", ""), ("\n", " ")]
    return words_in(_apply([*unwrapped, *_ENTITIES, *_WESTERN], " " + chunks + " "))


def _cut_mixed(chunks: pl.Series) -> pl.Series:
    return _cut_13a(chunks.str.replace_all(UNSPACED_CHARACTER, _APART))


def _chinese(texts: pl.Series) -> Tokens:
    spaced = _apply([(f"^{PYTHON_SPACE}+", ""), (_CHINESE, _APART), *_WESTERN], texts)
    return tokenize_by_chunk(spaced, words_in, compiled=True)


def _characters(chunks: pl.Series) -> pl.Series:
    return chunks.str.extract_all(f"[^{PYTHON_SPACE}]")


# The rules of intl and zh act differently at a text's ends, so they must see it whole.
_TOKENIZERS: dict[str, Callable[[pl.Series], Tokens]] = {
    "13a": lambda texts: tokenize_by_chunk(texts, _cut_13a, compiled=True),
    "intl": lambda texts: split_words(_apply(_INTERNATIONAL, texts)),
    "zh": _chinese,
    "char": lambda texts: tokenize_by_chunk(texts, _characters, compiled=True),
    # Our own, for a test set in which only some languages are written with spaces.
    "13a-char": lambda texts: tokenize_by_chunk(texts, _cut_mixed, compiled=True),
    "none": split_words,
}
_SPACES = "".join(character for character in map(chr, range(0x3001)) if character.isspace())


def bleu_tokens(texts: pl.Series, tokenizer: str) -> Tokens:
    return _TOKENIZERS[tokenizer](texts.str.strip_chars_end(_SPACES))


_loaded = lru_cache(maxsize=1)(codec_of)


def sentencepiece_tokens(texts: pl.Series, model: bytes) -> Tokens:
    """spBLEU's tokens (Goyal et al., 2022). An unknown piece is its own text."""
    pieces = _loaded(model).sources
    spaced = (" ".join(pieces(text)) for text in texts.str.strip_chars_end(_SPACES))
    return split_words(pl.Series(spaced, dtype=pl.String))
