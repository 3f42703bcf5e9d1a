"""The templates of our pages. Every value is escaped, so a user's text stays text."""

import functools
import operator
import unicodedata
from typing import Any

import jinja2

from tallygram.command.numbers import column_decimals, figure, interval_decimals, p_value

# Each has a folder of templates.
_PACKAGES = ("runs.pages", "lm.output", "evaluation.output", "corpus.output", "tracing")


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(f"tallygram.{name}") for name in _PACKAGES]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in (figure, interval_decimals, column_decimals, p_value):
        environment.filters[function.__name__] = function
    environment.filters["direction"] = _direction
    # Jinja's map(attribute=NAME) would split a user's name at its dots.
    environment.filters["cell"] = operator.getitem
    return environment


def _direction(text: str) -> str:
    """By most words. HTML's dir="auto" asks only the first, which may be a Latin name."""
    if {"R", "AL"}.isdisjoint(map(unicodedata.bidirectional, set(text))):
        return "ltr"
    kinds = [{unicodedata.bidirectional(character) for character in word} for word in text.split()]
    leftward = sum(bool(kind & {"R", "AL"}) for kind in kinds)
    return "rtl" if leftward and leftward >= sum("L" in kind for kind in kinds) else "ltr"
