"""Sentences that are given from Python as lists of tokens, and must not be cut again."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.values import names_kenlm_model, names_neural_model
from tallygram.text.tokenizers import BOS, EOS, Tokenizer, WhitespaceTokenizer

_SPACE = re.compile(r"\s", re.ASCII)


def is_token_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray | pl.Series)


def checked_tokens(tokens: Any) -> list[str]:
    """Check tokens, and return them as texts. Whole numbers stand for their digits."""
    if not is_token_list(tokens):
        raise InputError(f"expected a text or a list of tokens, not {tokens!r:.80}")
    for token in tokens:
        if not isinstance(token, str | Integral) or token == "":
            raise InputError(f"a token must be a text that is not empty, not {token!r:.80}")
    texts = [*map(str, tokens)]
    # No vocabulary has such a token, so a list of sentences would be scored as a row of <unk>.
    if _SPACE.search("".join(texts)):
        spaced = next(filter(_SPACE.search, texts))
        raise InputError(
            f"a token cannot hold white space, as {spaced!r:.80} does; give a sentence as one "
            "text, or as the tokens that Model.tokenize would give"
        )
    return texts


def without_marks(tokens: list[str]) -> list[str]:
    words = tokens[1:] if tokens[:1] == [BOS] else tokens
    words = words[:-1] if words[-1:] == [EOS] else words
    if BOS in words or EOS in words:
        raise InputError(
            f"{BOS} may only begin a list of tokens, and {EOS} only end it, unlike in "
            f"{tokens!r:.80}; give a list for each sentence"
        )
    return words


def sentences_of(rows: Iterable[Any]) -> list[list[str]]:
    sentences = []
    for number, row in enumerate(rows, 1):
        if not is_token_list(row):
            raise InputError(f"sentence {number} is {row!r:.80}, among lists of tokens")
        try:
            sentences.append(without_marks(checked_tokens(row)))
        except InputError as error:
            raise InputError(f"sentence {number}: {error}") from None
    return sentences


def training_inputs(inputs: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The setting `inputs` and, for lists of tokens, the others that keep those as they are."""
    inputs, sentences = _find_token_lists(inputs)
    if sentences is None:
        return {"inputs": inputs}
    if settings.get("tokenizer") not in (None, "whitespace") or settings.get("tokenizer_file"):
        raise InputError("lists of tokens are cut already; drop the tokenizer, or give texts")
    tokenizer, cure = WhitespaceTokenizer("whitespace"), "give texts"
    inputs = _as_texts(sentences, tokenizer, settings, cure)
    held_out, sentences = _find_token_lists(settings.get("held_out"))
    if sentences is not None:
        held_out = _as_texts(sentences, tokenizer, settings, cure)
    return {"inputs": inputs, "held_out": held_out, "tokenizer": "whitespace"}


def scoring_inputs(
    inputs: Any, settings: Mapping[str, Any], model: Any, its_tokenizer: Callable[[], Tokenizer]
) -> Any:
    """The inputs, with lists of tokens as texts. Only for those is the tokenizer opened."""
    inputs, sentences = _find_token_lists(inputs)
    if sentences is None:
        return inputs
    if settings.get("beside") or names_neural_model(model) or names_kenlm_model(model):
        raise InputError("lists of tokens suit one n-gram model alone; give texts")
    cure = "give texts, or use Model.score, which takes any tokens as they are"
    return _as_texts(sentences, its_tokenizer(), settings, cure)


def _find_token_lists(data: Any) -> tuple[Any, list[list[str]] | None]:
    """The data, with an iterator made a list; and its sentences, if they are lists of tokens."""
    is_series = type(data).__name__ == "Series"
    is_table = hasattr(data, "__arrow_c_stream__") or isinstance(data, pl.LazyFrame)
    if isinstance(data, Iterator) and not is_table:
        data = list(data)
    if not (is_series or is_token_list(data)) or not is_token_list(next(iter(data), None)):
        return data, None
    # Rows of one cell each, as a database gives them, are texts.
    several = any(is_token_list(row) and len(row) > 1 for row in data)
    return data, sentences_of(data) if several else None


def _as_texts(
    sentences: list[list[str]], tokenizer: Tokenizer, settings: Mapping[str, Any], cure: str
) -> pl.DataFrame:
    """Texts that `tokenizer` cuts into exactly these tokens."""
    if settings.get("split") == "sentences":
        raise InputError("each list of tokens is one sentence already; drop split")
    texts = pl.Series("text", [tokenizer.decode(tokens) for tokens in sentences], pl.String)
    for start in range(0, len(texts), 10_000):
        for row, cut in enumerate(tokenizer.cut_each(texts[start : start + 10_000]), start):
            given = sentences[row]
            if cut != given:
                changed = next((a for a, b in zip(given, cut, strict=False) if a != b), given[-1])
                raise InputError(
                    f"the {tokenizer.name} tokenizer would change the token {changed!r} of "
                    f"sentence {row + 1}; {cure}"
                )
    return texts.to_frame()
