"""English as Whisper's normalizer writes it (Radford et al., 2022, appendix C)."""

import functools
from collections.abc import Callable
from importlib.metadata import version

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.imports import require_extra


def normalizer_version() -> str:
    _require_normalizer()
    return f"whisper-normalizer-{version('whisper-normalizer')}"


def normalized_english(texts: pl.Series) -> pl.Series:
    # Its contractions know only the straight apostrophe, and it would make "don t" of the other.
    texts = texts.str.replace_all("’", "'", literal=True)
    forms = {text: _normalized(text) for text in texts.unique()}
    return pl.Series(texts.name, [forms[text] for text in texts], pl.String)


def _normalized(text: str) -> str:
    try:
        return _normalizer()(text).strip()
    except (AssertionError, ValueError):  # as on a number of thousands of digits
        raise InputError(
            f"Whisper's normalizer cannot read the numbers in {text[:60]!r}; mend that text, or "
            "pass --fold case,punctuation in place of --fold english"
        ) from None


@functools.cache
def _normalizer() -> Callable[[str], str]:
    _require_normalizer()
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer: Callable[[str], str] = EnglishTextNormalizer()
    return normalizer


def _require_normalizer() -> None:
    require_extra("speech", "--fold english", "whisper_normalizer")
