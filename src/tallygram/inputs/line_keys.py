"""Ids that plain lines may carry in their first or last field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.transcripts import KaldiText, TrnText

# Each finds a line's key and the rest, and names the format that reads such lines, if one does.
_PLACES: tuple[tuple[str, type[Table] | None], ...] = (
    (r"(?P<rest>.*?)\s*\((?P<key>[^()\s]+)(?: -?[0-9.]+)?\)", TrnText),
    (r"(?P<key>[^\s,;|]+)[,;|](?![0-9]{3}\b| )(?P<rest>.*)", None),
    (r"(?P<key>\S+)\s*(?P<rest>.*)", KaldiText),
    (r"(?P<rest>.*)(?:[\t|]|[,;](?! )| (?=\S*[A-Za-z]))(?P<key>[^\s,;|]+)", None),
)
# A model's mark that is joined to a word, as in `mat<end_of_turn>`, does not make that word an id.
_JOINED_MARK = re.compile(r"(?<=\S)(?:<[^<>\s]+>|\[/?[A-Z]+_[A-Z_]+\])")
_LONGEST_LINE = 2000
# So many lines of prose never all begin with different words.
_MANY_LINES = 30


@dataclass(frozen=True)
class LineKeys:
    """What one place of a file's first lines holds."""

    format: type[Table] | None
    lines: int
    fields: list[str]  # of the lines that have one there
    ids: list[str]  # the fields that look like ids, and occur nowhere else in a line
    with_text: int  # lines that hold more than the field

    @property
    def are_numbers(self) -> bool:
        return not all(re.search("[A-Za-z_]", id) for id in self.ids)

    @property
    def are_likely(self) -> bool:
        """Labels such as `2 stars` begin with numbers too, so those need more evidence."""
        return len({*self.ids}) > self.lines * (0.85 if self.are_numbers else 0.5)

    @property
    def are_certain(self) -> bool:
        return len(self.ids) == self.lines > 1 and not self.are_numbers and self.are_likely

    @property
    def label_texts(self) -> bool:
        return 2 * self.with_text >= self.lines

    @property
    def are_distinct(self) -> bool:
        return len({*self.fields}) == self.lines


def line_keys(lines: Sequence[str]) -> list[LineKeys]:
    """Find the possible ids at each place of a line. The places keep their order."""
    half = _LONGEST_LINE // 2
    cut = [(s if len(s) < _LONGEST_LINE else s[:half] + s[-half:]).strip() for s in lines]
    cut = [_JOINED_MARK.sub("", line) for line in cut]
    found = []
    for pattern, format in _PLACES:
        matches = [match for line in cut if (match := re.fullmatch(pattern, line))]
        words = {word for match in matches for word in match["rest"].split()}
        fields = [match["key"] for match in matches]
        ids = [f for f in fields if _is_like_an_id(f) and (f not in words or f.isdigit())]
        # Where the other words have the same shape, as in `w3 w1 w7`, it proves nothing.
        shapes = {_shape(id) for id in ids if not id.isdigit()}
        if shapes and 2 * sum(_shape(word) in shapes for word in words) > len(words):
            ids = []
        with_text = sum(bool(match["rest"]) for match in matches)
        found.append(LineKeys(format, len(cut), fields, ids, with_text))
    return found


def share_their_keys(sides: Sequence[LineKeys]) -> bool:
    """Whether fields that look like no id still act as ids: the same ones, each used once."""
    first = sides[0]
    alike = all(side.are_distinct and {*side.fields} == {*first.fields} for side in sides)
    reordered = any(side.fields != first.fields for side in sides)
    enough = first.lines >= (3 if reordered else _MANY_LINES)
    return len(sides) > 1 and alike and enough and all(side.label_texts for side in sides)


def _is_like_an_id(field: str) -> bool:
    return bool(re.fullmatch(r"[!-~]*[0-9_][!-~]*", field)) and field[0] not in "[({<"


def _shape(word: str) -> str:
    return re.sub("[0-9]+", "0", word)
