"""Each document's value for each of `clean`'s rules.

A *word* is what lies between spaces, less the punctuation of prose at its ends. A script without
spaces is cut into pieces as long as its words are: with single characters for words, good Chinese
and Thai would repeat their 5-grams as only junk does in English.
"""

import functools
import sys

import numpy as np
import polars as pl

from tallygram.corpus import rule_loops as loops
from tallygram.corpus.settings.rules import RULES
from tallygram.text.scripts import INVISIBLE, PYTHON_SPACE, UNSPACED_SCRIPTS

STOP_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")

_PUNCTUATION = rf"[[\p{{P}}--[#%\&*@/\\_•]]{INVISIBLE}]"
# A word of only these is not counted in a text's length. Those beyond ASCII are datatrove's choice.
_FILLER = rf"[[:punct:]\p{{Cc}}━►∶´％～１{_PUNCTUATION}]"
_KINDS = {
    # Also the zero-width space, and what Tibetan and Amharic put between words.
    loops.SPACE: rf"[{PYTHON_SPACE}\x{{200B}}\x{{F0B}}\x{{1361}}]",
    loops.PUNCTUATION: _PUNCTUATION,
    loops.MARK: r"\p{M}",
    loops.LETTER: r"\p{L}",
    loops.CONTENT: f"[^{_FILLER}]",
}
_SCRIPTS = {
    loops.HAN: r"\p{Han}",
    loops.HIRAGANA: r"\p{Hiragana}",
    loops.KATAKANA: r"\p{Katakana}\x{30FC}\x{FF70}",
    loops.OTHER_UNSPACED: UNSPACED_SCRIPTS,
}


def rule_values(texts: pl.Series) -> pl.DataFrame:
    """A row for each text, with the `column` of every rule."""
    texts = plain_lines(texts)
    counts = _counts(texts).with_columns(
        text=texts, line=texts.str.count_matches("\n", literal=True) + 1
    )

    def ratio(count: pl.Expr | str, whole: str) -> pl.Expr:
        count = pl.col(count) if isinstance(count, str) else count
        return count / pl.col(whole).clip(lower_bound=1)

    values = {
        "words": pl.col("words"),
        "word_length": ratio("word_chars", "words"),
        "letter_words": ratio("letter_words", "word"),
        "stop_words": pl.col("stop_words"),
    }
    for part in ("line", "paragraph"):
        values[f"repeated_{part}s"] = ratio(f"repeated_{part}s", f"{part}s")
        values[f"repeated_{part}_chars"] = ratio(f"repeated_{part}_chars", "chars")
    for n in range(2, loops.LONGEST_REPEATED + 1):
        name = f"top_{n}gram" if n <= loops.LONGEST_TOP else f"repeated_{n}grams"
        values[name] = ratio(f"{n}grams", "chars")
    for rule in RULES:
        if rule.matches:
            pattern, whole = rule.matches
            values[rule.column] = ratio(pl.col("text").str.count_matches(pattern), whole)
    return counts.select(**values)


def plain_lines(texts: pl.Series) -> pl.Series:
    """Undo how a text was saved: a blank line that holds a space or a CR is no repeated line."""
    texts = texts.str.replace_all(r"\r\n?|[\v\f\x1C-\x1E\x85\x{2028}\x{2029}]", "\n")
    return texts.str.replace_all(r"(?m)\n[\s--\n]+$", "\n").str.strip_chars()


def words_of(text: str) -> list[str]:
    codes = _code_points(text)
    starts, stops, _ = loops.cut_words(codes, np.array([len(text)]), _kinds(codes))
    return [text[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _counts(texts: pl.Series) -> pl.DataFrame:
    codes, chars = _code_points(texts.str.join("").item()), texts.str.len_chars()
    ends, kinds = chars.cast(pl.Int64).cum_sum().to_numpy(writable=True), _kinds(codes)

    starts, stops, word_ends = loops.cut_words(codes, ends, kinds)
    hashes, shifts, word_kinds = loops.hash_words(codes, starts, stops, kinds)
    lengths = stops - starts
    words = loops.count_words(hashes, lengths, word_kinds, word_ends, _stop_hashes())
    ngrams = loops.ngram_characters(hashes, shifts, lengths, word_ends)

    counts = {"chars": chars, "word": np.diff(word_ends, prepend=0)}
    counts |= zip(("words", "word_chars", "letter_words", "stop_words"), words.T, strict=True)
    counts |= {f"{n}grams": column for n, column in enumerate(ngrams.T)}
    for part, breaks in (("line", 1), ("paragraph", 2)):
        names = (f"{part}s", f"repeated_{part}s", f"repeated_{part}_chars")
        counts |= zip(names, loops.repeated_parts(codes, ends, breaks).T, strict=True)
    return pl.DataFrame(counts)


def _code_points(text: str) -> loops.Codes:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _kinds(codes: loops.Codes) -> loops.Kinds:
    """A table by code point, filled in for ASCII and for those that occur."""
    occurs = np.zeros(sys.maxunicode + 1, bool)
    occurs[:128] = occurs[codes[codes >= 128]] = True
    points, has = np.flatnonzero(occurs), pl.col("character").str.contains
    scripts = (
        pl.when(has(rf"[[{script}]&&[\p{{L}}\p{{Nl}}]]")).then(kind)
        for kind, script in _SCRIPTS.items()
    )
    flags = (has(pattern) * kind for kind, pattern in _KINDS.items())
    characters = pl.DataFrame({"character": [*map(chr, points.tolist())]})
    kinds = np.zeros(len(occurs), np.uint8)
    kinds[points] = characters.select(pl.sum_horizontal(pl.coalesce(scripts), *flags)).to_series()
    return kinds


@functools.cache
def _stop_hashes() -> loops.Hashes:
    codes = _code_points(" ".join(STOP_WORDS))
    kinds = _kinds(codes)
    starts, stops, _ = loops.cut_words(codes, np.array([len(codes)]), kinds)
    return loops.hash_words(codes, starts, stops, kinds)[0]
