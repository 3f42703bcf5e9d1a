"""Users' text in Markdown and LaTeX, where it must stay text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tallygram.command.numbers import is_number, table_number

_SPACES = re.compile("[\\s\x00-\x1f\x7f-\x9f]+")
# An underscore inside a word is no emphasis. The last three would make a link or a list.
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|~&#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=](?![0-9])"
)
# pdfTeX stops at a Greek letter or a mathematical sign, unless it is written as a command.
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_SIGNS = "epsilon phi vartheta leq geq neq approx sim infty in sum surd Delta ell leftrightarrow"
_COMMANDS = zip(
    "αβγδεζηθικλμνξοπρςστυφχψω" + "ΓΔΘΛΞΠΣΥΦΨΩ" + "ϵϕϑ≤≥≠≈∼∞∈∑√∆ℓ↔",
    f"{_GREEK} {_CAPITALS} {_SIGNS}".split(),
    strict=True,
)
_MATH = (
    {character: f"\\{name}" for character, name in _COMMANDS}
    | {"ο": "o", "−": "-", "′": "'"}
    | {character: f"_{digit}" for digit, character in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {character: f"^{digit}" for digit, character in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
)
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's end, a bare [ or * would be read as an argument of the line break.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
    | {character: f"${math}$" for character, math in _MATH.items()}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
)


class Markdown(str):
    """A cell that is Markdown already, which `markdown_table` leaves as it is."""


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", _SPACES.sub(" ", text).strip())
    return re.sub(r"^([0-9]+)([.)])(?= |$)", r"\1\\\2", escaped)


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    header, *body = ([_markdown_cell(cell) for cell in row] for row in (columns, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def latex_text(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)  # pdfTeX knows é, but no combining accent
    return re.sub("-(?=-)", "-{}", _SPACES.sub(" ", composed).translate(_LATEX))


def latex_tabular(
    alignment: str, header: Sequence[str], *groups: Iterable[Sequence[str]]
) -> Iterator[str]:
    """The lines of a booktabs table, with a rule above each group of rows. Cells are LaTeX."""
    yield rf"\begin{{tabular}}{{{alignment}}}"
    for rule, rows in [(r"\toprule", [header]), *((r"\midrule", rows) for rows in groups)]:
        yield rule
        for row in rows:
            yield " & ".join(row) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _markdown_cell(value: Any) -> str:
    if isinstance(value, Markdown):
        return value
    if is_number(value):
        return table_number(value)
    return "–" if value is None else markdown_text(str(value))
