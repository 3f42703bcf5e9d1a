"""The templates of our pages. Every value is escaped, so a user's text stays text."""

import functools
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
    return environment


def _figure(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    digits = 0 if abs(value) >= 10 and value.is_integer() else 2 if abs(value) >= 10 else 4
    return f"{value:{'+' if signed else ''},.{digits}f}".replace("-", "−")
