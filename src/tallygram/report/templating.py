"""The templates of our pages. Every value is escaped, so a user's text stays text."""

import functools
import unicodedata
from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tallygram.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = _figure
    environment.filters["direction"] = _direction
    return environment


def _direction(text: str) -> str:
    """By most words. HTML's dir="auto" asks only the first, which may be a Latin name."""
    kinds = [{unicodedata.bidirectional(character) for character in word} for word in text.split()]
    leftward = sum(bool(kind & {"R", "AL"}) for kind in kinds)
    return "rtl" if leftward and leftward >= sum("L" in kind for kind in kinds) else "ltr"


def _figure(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    digits = 0 if abs(value) >= 10 and value.is_integer() else 2 if abs(value) >= 10 else 4
    return f"{value:{'+' if signed else ''},.{digits}f}".replace("-", "−")
