"""Reading the names of numbered classes."""

import json
import re

from tallygram.command.errors import InputError
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.json_text import whole_characters
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source


def read_label_names(source: Source, encoding: str | None) -> dict[str, str]:
    """Each class's name by its number. A plain list numbers its names from 0."""
    blocks = PlainText(source, Reading(encoding=encoding)).blocks()
    text = b"".join(block.data for block in blocks).decode().strip("\n")
    is_json = re.match(r'\s*(\{\s*"|\[\s*")', text)
    pairs = _from_json(source, text) if is_json else _from_lines(source, text.split("\n"))
    for side, what in zip(zip(*pairs, strict=True), ("number", "name"), strict=True):
        if len({*side}) < len(side):
            twice = next(item for place, item in enumerate(side) if item in side[:place])
            raise InputError(
                f"{source.name} has the {what} {twice!r} twice; give each class its own"
            )
    return dict(pairs)


def _from_lines(source: Source, lines: list[str]) -> list[tuple[str, str]]:
    blank = [number for number, line in enumerate(lines, 1) if not line.strip()]
    if blank:
        raise InputError(f"{source.name}, line {blank[0]}: no name; write one on each line")
    # A further column after a tab, such as a description, is no part of the name.
    for layout in (
        r"(?P<id>-?\d+)[\t ,;:=]+(?P<name>[^\t]+).*",
        r"(?P<name>.+?)[\t,;]\s*(?P<id>-?\d+)",
    ):
        found = [re.fullmatch(layout, line.strip()) for line in lines]
        if found[1:] and all(found[1:]) and (found[0] or re.search("[\t,;]", lines[0])):
            return [(row["id"], row["name"].strip('" ')) for row in found if row]
    return [(str(number), line.strip()) for number, line in enumerate(lines)]


def _from_json(source: Source, text: str) -> list[tuple[str, str]]:
    """A list, a mapping either way round, or a transformers config with `id2label`."""
    try:
        value = json.loads(whole_characters(text))
        value = dict(enumerate(value)) if isinstance(value, list) else value.get("id2label", value)
        pairs = [(v, k) if type(v) is int else (k, v) for k, v in value.items()]
        return [(str(number), name.strip()) for number, name in pairs]
    except (ValueError, AttributeError, RecursionError):
        raise InputError(
            f'{source.name} is no list or mapping of names; write it as {{"0": "negative", ...}}'
        ) from None
