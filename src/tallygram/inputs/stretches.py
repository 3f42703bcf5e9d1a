"""Samples of a text, from its start to its end, that are cheap enough to judge line by line."""

import math

_MOST_STRETCHES = 8
_STRETCH_LINES = 40
_STRETCH_BYTES = 128 << 10
# Fewer lines than these are judged only if they are the whole text.
_SCRAP_LINES = 10


def stretches_of(data: bytes) -> list[list[str]]:
    """Evenly spaced runs of whole lines, blank ones among them. Every line of `data` ends in LF."""
    stretches: list[list[str]] = []
    # A small text needs fewer, which keeps a folder of many small files quick.
    count = _MOST_STRETCHES
    if len(data) < _STRETCH_BYTES:
        count = min(count, math.ceil(data.count(b"\n") / _STRETCH_LINES))
    for number in range(count):
        start = end = data.rfind(b"\n", 0, len(data) * number // count) + 1
        for _ in range(_STRETCH_LINES):
            end = data.find(b"\n", end) + 1 or len(data)
        # A very long line is judged by its start.
        text = data[start : min(end, start + _STRETCH_BYTES)].decode(errors="ignore")
        lines = text.removesuffix("\n").split("\n")
        is_scrap = start > 0 and end == len(data) and len(lines) < _SCRAP_LINES
        if text.strip() and not is_scrap:
            stretches.append(lines)
    return stretches


def are_many(found: int, stretches: int) -> bool:
    """Whether a sign in so many stretches says something of the text, not just of one passage."""
    return found > 0 and 4 * found >= stretches
