"""Finding the sentences and the paragraphs of running prose, whether or not it is wrapped."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

_CLOSERS = r"""["'”’»)\]_*]"""
_ENDS = rf"([.!?…؟۔।॥።፧։]{_CLOSERS}*)[^\S\n]+|([。！？]+[」』”’）]*)"
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|sr|jr|messrs|mme|mlle|rev|hon|capt|col|gen|lt|sgt|gov|sen|mt|vs|cf|"
    r"fig|vol|approx|e\.g|i\.e|z\.b|bzw"
)
# Each matches a break that was put where no sentence ends.
_FALSE_BREAKS = (
    rf"(?i)(\b(?:{_ABBREVIATIONS})\.)\r()",
    r"(\b[\p{Lu}--I]\.)\r()",  # an initial
    rf"([!?….]{_CLOSERS}+|\.\.\.|…|\.\p{{L}}\.|\betc\.)\r(\p{{Ll}})",  # "Go!" she said.
    r"(\b[Nn]o\.|\bpp?\.)\r([0-9])",
)


def break_sentences(texts: pl.Series) -> pl.Series:
    """The texts with a newline after each sentence. Newlines that they hold stay."""
    # A carriage return marks a new break for now, as Polars' patterns cannot look around.
    texts = texts.str.replace_all("\r", " ", literal=True).str.replace_all(_ENDS, "${1}${2}\r")
    for pattern in _FALSE_BREAKS:
        texts = texts.str.replace_all(pattern, "${1} ${2}")
    return texts.str.replace_all("\r", "\n", literal=True)


# A sentence that is still open after so many bytes is ended, so that text without stops streams.
_LONGEST_CARRY = 1 << 20


def sentences_of_prose(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """From rows of `line` and `text` to a row for each sentence, with the line it begins on."""
    carried = pl.DataFrame(schema={"line": pl.Int64, "text": pl.String})
    for batch in batches:
        lines = pl.concat([carried, batch.select("line", "text")])
        sentences = _sentences(lines)
        is_open = sentences.height and lines["text"][-1].strip()
        goes_on = is_open and len(sentences["text"][-1]) < _LONGEST_CARRY
        carried = sentences[-1:] if goes_on else carried.clear()
        yield sentences[: sentences.height - carried.height]
    yield carried


def placed_sentences(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The sentences of prose, each with the number of visible characters `before` it.

    Unwrapping changes only white space, so that number leads back to a place in the file.
    """
    before = 0
    for sentences in sentences_of_prose(batches):
        sizes = visible_sizes(sentences["text"])
        yield sentences.with_columns(before=before + sizes.cumsum() - sizes)
        before += int(sizes.sum())


def sentences_of_documents(texts: pl.Series) -> pl.Series:
    """Each whole text with a newline after every sentence, and no other."""
    unwrapped = texts.str.replace_all(r"\n\s*\n", "\r").str.replace_all("\n", " ", literal=True)
    return break_sentences(unwrapped.str.replace_all("\r", "\n", literal=True))


def _sentences(lines: pl.DataFrame) -> pl.DataFrame:
    blank = pl.col("text").str.strip_chars() == ""
    filled = lines.with_columns(paragraph=blank.cum_sum()).filter(~blank)
    paragraphs = filled.group_by("paragraph", maintain_order=True).agg(pl.col("text").str.join(" "))
    sentences = break_sentences(paragraphs["text"]).str.split("\n").explode()
    sentences = sentences.filter(sentences.str.strip_chars() != "")
    # Breaking changes only white space, so a count of the other characters leads back to a line.
    sizes, line_sizes = visible_sizes(sentences), visible_sizes(filled["text"])
    places = np.cumsum(line_sizes).searchsorted(np.cumsum(sizes) - sizes, side="right")
    return pl.DataFrame({"line": filled["line"].gather(places), "text": sentences})


def visible_sizes(texts: pl.Series) -> np.typing.NDArray[np.int64]:
    # A pattern pays for each match, so the common plain spaces are counted without one.
    spaces = texts.str.count_matches(" ", literal=True) + texts.str.count_matches(r"[^\S ]")
    return (texts.str.len_chars() - spaces).to_numpy().astype(np.int64)


_SENTENCE_END = re.compile(r"""[.!?…؟۔।॥።։。！？]["'”’»」』）)\]_*]*\s*$""")
# A line this much shorter than the longest of its paragraph was not cut at the margin.
_SHORT = 0.75
_PARAGRAPHS = {"line": pl.Int64, "text": pl.String, "original": pl.String}


def paragraphs_of(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join rows of `line` and `text` into paragraphs, each with the line that it begins on.

    A paragraph ends at a blank line, or at a short line that ends a sentence. Its `text` is
    unwrapped. Its `original` is its lines as they were, with the blank ones after it.
    """
    lines: list[str] = []
    first_line = longest = 0
    for batch in batches:
        finished = []
        for line, text in batch.select("line", "text").iter_rows():
            if text.strip():
                if longest and _ends_paragraph(lines[-1], longest):
                    finished.append(_paragraph(first_line, lines))
                    lines, longest = [], 0
                if not longest:
                    first_line = line
                longest = max(longest, len(text))
            lines.append(text)
        if finished:
            yield pl.DataFrame(finished, _PARAGRAPHS, orient="row")
    if lines:
        yield pl.DataFrame([_paragraph(first_line or line, lines)], _PARAGRAPHS, orient="row")


def _ends_paragraph(line: str, longest: int) -> bool:
    return not line.strip() or (len(line) < _SHORT * longest and bool(_SENTENCE_END.search(line)))


def _paragraph(first_line: int, lines: list[str]) -> tuple[int, str, str]:
    unwrapped = " ".join(line.strip() for line in lines if line.strip())
    return first_line, unwrapped, "\n".join(lines)
