"""Words as ROUGE counts them: lower case, without punctuation, and perhaps stemmed."""

import functools
import threading
from collections.abc import Callable, Iterator

import polars as pl

from tallygram.evaluation.settings.text import TextSettings
from tallygram.text.tokenizers import WordTokenizer
from tallygram.text.tokens import Tokens, encode_lists, tokenize_by_chunk

# The words of the models' `unicode` tokenizer, without its punctuation.
_UNICODE_WORDS = WordTokenizer("words")
# A Snowball stemmer keeps the word it works on in itself.
_STEMMING = threading.Lock()


def words_of(texts: pl.Series, settings: TextSettings) -> Tokens:
    tokens = tokenize_by_chunk(texts, functools.partial(_cut, settings), compiled=True)
    if not (settings.stem or settings.stemmer):
        return tokens
    stem = _snowball(settings.stemmer) if settings.stemmer else _porter()
    with _STEMMING:
        stems = pl.Series(list(map(stem, tokens.words)), dtype=pl.String)
    merged = encode_lists(stems.implode())
    return Tokens(merged.words, merged.ids.take(tokens.ids), tokens.lengths)


def words_signature(settings: TextSettings) -> dict[str, str]:
    porter = "porter-nltk" if settings.stem else "none"
    stemmer = f"snowball-{settings.stemmer}" if settings.stemmer else porter
    return {"tokenizer": settings.tokenizer or "unicode", "stemmer": stemmer}


def words_hints(sample: pl.Series, settings: TextSettings) -> Iterator[str]:
    # Counting characters is slow, so each distinct chunk is counted once.
    chunks, times = sample.str.split(" ").explode().alias("chunk").value_counts()
    kept = int((_cut(settings, chunks).list.join("").str.len_chars() * times).sum())
    letters, visible = (
        int((chunks.str.normalize("NFC").str.count_matches(pattern) * times).sum())
        for pattern in (r"[\p{L}\p{M}\p{N}]", r"\S")
    )
    if settings.tokenizer == "rouge-score" and kept < 0.98 * letters:
        yield (
            f"the rouge-score tokenizer drops {1 - kept / letters:.0%} of this text's letters, as "
            "it keeps only a-z and 0-9; use --tokenizer unicode to score them"
        )
    elif kept < 0.5 * visible:
        yield (
            f"the tokenizer drops {1 - kept / visible:.0%} of this text as punctuation or symbols; "
            "a metric on characters suits it better"
        )


def _cut(settings: TextSettings, chunks: pl.Series) -> pl.Series:
    if settings.tokenizer == "rouge-score":
        return chunks.str.to_lowercase().str.extract_all("[a-z0-9]+")
    return _UNICODE_WORDS.cut(chunks)


@functools.cache
def _porter() -> Callable[[str], str]:
    # NLTK takes a second to import, so only stemming pays for it.
    from nltk.stem.porter import PorterStemmer

    stem = PorterStemmer().stem
    # Like rouge-score, leave short words alone.
    return functools.lru_cache(1 << 19)(lambda word: stem(word) if len(word) > 3 else word)


@functools.cache
def _snowball(language: str) -> Callable[[str], str]:
    import snowballstemmer

    return functools.lru_cache(1 << 19)(snowballstemmer.stemmer(language).stemWord)
