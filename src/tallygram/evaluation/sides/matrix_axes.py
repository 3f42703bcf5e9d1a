"""Which way round a confusion matrix is, as its corner, titles and names say."""

import re
from collections.abc import Iterator, Sequence

_GOLD = r"gold|actual|true|truth|ref(?:erence)?|target|observed|expected|real|obs"
_PRED = r"pred(?:s|icted|ictions?)?|hyp(?:othesis)?|output|guess(?:ed)?|classified|forecast"
_SIDE = re.compile(rf"(?<![a-z])(?:(?P<gold>{_GOLD})|(?P<pred>{_PRED}))(?![a-z])", re.IGNORECASE)
_DIRECTION = re.compile(r"(?P<rows>\brows?\b|↓)|(?P<columns>\bcol(?:umn)?s?\b|→|->)", re.IGNORECASE)
_TITLE = re.compile(
    rf"\W*(?:y_|ground[ _])?(?:{_GOLD}|{_PRED})(?:[ _](?:label|class|value)e?s?)?\W*", re.IGNORECASE
)
_NAMED_CLASS = re.compile(rf"({_GOLD}|{_PRED})[\s_:=]+(.+)", re.IGNORECASE)
OTHER_SIDE = {"gold": "pred", "pred": "gold"}


def sides_in(text: str) -> list[str]:
    """`gold` and `pred`, in the order in which the text speaks of them."""
    return list(dict.fromkeys(str(found.lastgroup) for found in _SIDE.finditer(text)))


def is_axis_title(cell: str) -> bool:
    """Whether it is a word such as "Predicted". "True" alone is more often a class."""
    return bool(_TITLE.fullmatch(cell)) and cell.casefold() != "true"


def without_side(classes: Sequence[str]) -> tuple[list[str], str | None]:
    """From "Actual cat" and "Actual dog", the classes and `gold`. A total need not say so."""
    found = [_NAMED_CLASS.fullmatch(name) for name in classes]
    sides = {sides_in(each[1])[0] for each in found if each}
    if len(sides) != 1 or not all(found[: max(len(found) - 1, 2)]):
        return list(classes), None
    bare = [each[2] if each else name for each, name in zip(found, classes, strict=True)]
    return bare, sides.pop()


def rows_hold(corner: str, above: Sequence[str], beside: Sequence[str]) -> set[str]:
    """The sides that the rows may be. `above` are the titles, and `beside` those of the rows."""
    said = {side for text in (corner, *above, *beside) for side in _by_direction(text)}
    if said:
        return said
    said = {sides_in(text)[0] for text in beside if _TITLE.fullmatch(text)}
    said |= {OTHER_SIDE[sides_in(text)[0]] for text in above if _TITLE.fullmatch(text)}
    in_corner = sides_in(corner)
    # In system\gold, the half that names no side is the other one.
    halves = re.split(r"[\\/]", corner)
    if len(in_corner) == 1 and len(halves) == 2:
        other = OTHER_SIDE[in_corner[0]]
        in_corner.insert(1 if sides_in(halves[0]) else 0, other)
    if len(in_corner) == 2 and (in_corner[0] == "gold" or "\\" in corner):
        return said | {in_corner[0]}
    # pandas writes the rows' name in the corner, and people often write the columns' there.
    if not said and "pred" in in_corner:
        return {"gold", "pred"}
    # A longer text, such as "True default status", may be an axis's title or a mere remark.
    hints = [(above, "gold"), (beside, "pred")]
    if not said and any(sides_in(text) == [side] for texts, side in hints for text in texts):
        return {"gold", "pred"}
    return said


def _by_direction(text: str) -> Iterator[str]:
    """Read "rows: actual, columns: predicted" and "Predicted → Actual ↓"."""
    directions = [found.lastgroup for found in _DIRECTION.finditer(text)]
    sides = sides_in(text)
    if len(directions) == len(sides):
        for direction, side in zip(directions, sides, strict=True):
            yield side if direction == "rows" else OTHER_SIDE[side]
    elif directions and sides:
        yield from OTHER_SIDE
