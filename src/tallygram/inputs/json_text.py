"""JSON whose strings were cut in the middle of a character, as a shortened post's emoji is."""

import re

# The first two alternatives use up what only looks like a lone half of a surrogate pair.
_ESCAPES = re.compile(
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u(?P<half>[dD][89a-fA-F][0-9a-fA-F]{2})"
)
# A noncharacter, which Unicode sets aside for a program's own use.
_MARK = "\ufdd0"


def whole_characters(json_text: str) -> str:
    """The JSON with U+FFFD for each half of a character, which UTF-8 cannot hold."""
    return _ESCAPES.sub(lambda found: "\\ufffd" if found["half"] else found[0], json_text)


def mark_halves(text: str) -> str:
    """The JSON with each half of a character as text that survives parsing and writing."""
    return _ESCAPES.sub(lambda found: _MARK + found["half"] if found["half"] else found[0], text)


def restore_halves(json_text: str) -> str:
    """Undo `mark_halves`."""
    return re.sub(f"{_MARK}(?=[dD][89a-fA-F][0-9a-fA-F]{{2}})", r"\\u", json_text)
