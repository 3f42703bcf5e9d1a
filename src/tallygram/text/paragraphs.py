"""Wrapped prose as paragraphs, each of which remembers its lines."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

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
