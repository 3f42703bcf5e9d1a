"""Texts that are written otherwise than the corpus, so that their copies cannot be found.

Raw text has only a fifth of its words unknown to a corpus that was lower-cased and tokenized, and
yet few runs of eight are left. So it is the habits of spelling that are compared.
"""

from collections import Counter

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.index.tracing import Traced
from tallygram.store.arrays import Array

_CAPITALS = {"have a capital letter": r"\p{Lu}"}
# What breaks copies if only the texts have it.
_OF_TEXTS = _CAPITALS | {
    "end in punctuation": r"\p{L}[,;!?]$|\p{Ll}{4}\.$",
    "are a punctuation mark": r"^[.,;!?。，、؟،।]$",
}
# And if only the corpus has it. A text that lacks its last stop loses no copy by that.
_OF_CORPUS = _CAPITALS | {"are or end in a comma": r"[,，、،]$"}
_UNKNOWN, _ALL = "unknown", "all"
# A habit is one side's alone if this share of its words have it, and so many times the other's.
_COMMON, _RATIO = 0.03, 10
# Texts may lack a habit by chance, unless it should have shown this often.
_EXPECTED = 20


def _habits(words: pl.Series, counts: Array) -> Counter[str]:
    found = Counter({_ALL: int(counts.sum())})
    for habit, pattern in (_OF_TEXTS | _OF_CORPUS).items():
        found[habit] = int(counts[words.str.contains(pattern).fill_null(False).to_numpy()].sum())
    return found


def habits_of_texts(traced: Traced) -> Counter[str]:
    tokens = traced.tokens
    found = _habits(tokens.words, np.bincount(tokens.ids, minlength=len(tokens.words)))
    found[_UNKNOWN] = int(np.count_nonzero(traced.longest == 0))
    return found


def habits_of_corpus(index: Index) -> Counter[str]:
    found: Counter[str] = Counter()
    for segment in index.segments:
        ids, lows, highs = (segment.arrays[name] for name in ("ids", "lows", "highs"))
        found += _habits(segment.words.gather(ids), highs - lows)
        segment.release()
    return found


def check_match(
    called: str, texts: Counter[str], corpus: Counter[str], index: Index, is_allowed: bool
) -> list[str]:
    """Refuse texts whose figures would be too low for their spelling alone. Returns warnings."""
    if not texts[_ALL]:
        raise InputError(f"{called} has no words to trace; check the file, and --text-column")
    if is_allowed:
        return []
    tokenizer, unknown = index.tokenizer, texts[_UNKNOWN] / texts[_ALL]
    lacks = f"{index.called} lacks {unknown:.0%} of the words of {called}"
    problem = _other_habit(called, texts, corpus, index.called)
    if problem is None and unknown > 0.5 and tokenizer.name == "whitespace":
        problem = lacks
    if problem is None:
        return [f"{lacks}; check that it is the right index"] if unknown > 0.5 else []
    cure = "prepare the texts as the corpus was"
    if tokenizer.name != "words" or tokenizer.keep_case:
        cure += ", or index the corpus with --tokenizer words, which ignores case and punctuation"
    raise InputError(
        f"{problem}, so copies would be missed; {cure}; or pass --allow-mismatch to trace them as "
        "they are"
    )


def _other_habit(called: str, texts: Counter[str], corpus: Counter[str], index: str) -> str | None:
    for habit in _OF_TEXTS | _OF_CORPUS:
        ours, theirs = texts[habit] / texts[_ALL], corpus[habit] / max(corpus[_ALL], 1)
        only_ours = habit in _OF_TEXTS and ours >= _COMMON and ours > _RATIO * theirs
        only_theirs = habit in _OF_CORPUS and theirs >= _COMMON and theirs > _RATIO * ours
        if only_ours or (only_theirs and theirs * texts[_ALL] >= _EXPECTED):
            return f"{ours:.1%} of the words of {called} {habit}, and {theirs:.1%} in {index}"
    return None
