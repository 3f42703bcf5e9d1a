"""Span tags in other layouts, such as b_per and PER-B, rewritten as B-PER."""

import re
from collections.abc import Collection

from tallygram.evaluation.metrics.tags import IGNORED

_MARK = "(?P<mark>[BIMESLU]|begin|inside)"
_LAYOUTS = (
    re.compile(rf"{_MARK}([-_:./](?P<type>.+))?", re.IGNORECASE),
    re.compile(rf"(?P<type>.+)[-_:./]{_MARK}", re.IGNORECASE),
)


def usual_span_tags(tags: Collection[str]) -> dict[str, str]:
    """The usual form of each tag that has a span's mark at one end."""
    tags = {*tags} - {IGNORED}
    # A tag such as B-S fits either layout, so the one that fits more of the tags goes first.
    layouts = sorted(_LAYOUTS, key=lambda layout: -sum(bool(layout.fullmatch(t)) for t in tags))
    usual = {}
    for tag in tags:
        match = next(filter(None, (layout.fullmatch(tag) for layout in layouts)), None)
        if tag.upper() == "O":
            usual[tag] = "O"
        elif match:
            mark = match["mark"][0].upper()
            usual[tag] = f"{mark}-{match['type']}" if match["type"] else mark
    return usual


def marks_spans(tags: Collection[str]) -> bool:
    """Whether gold tags mark spans in some layout. Supertags such as B_nxPnx only seem to."""
    usual = usual_span_tags(tags)
    forms = {*usual.values()}
    goes_on = any(tag[0] == "B" and {f"I{tag[1:]}", f"E{tag[1:]}"} & forms for tag in forms)
    all_marked = len(usual) == len({*tags} - {IGNORED})
    mostly_marked = 2 * len(usual) > len(tags)
    return (goes_on and mostly_marked) or (all_marked and "O" in forms)
