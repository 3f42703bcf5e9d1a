"""Views as statements."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from tallygram.sql.engine import identifier

# Each view's SELECT by its name, in an order in which they can be created. A macro is named
# with its parameters, as in ngram(phrase), and has `main.` before the views that it reads.
Views = dict[str, str]


@dataclass(frozen=True)
class Function:
    """A Python function of one text, for SQL to call."""

    name: str
    call: Callable[[str], Any]
    returns: str  # a type in SQL


class Macro(str):
    """A macro's name. It is a type, since a view of a user's file may have parentheses too."""

    function: Function | None  # one that it needs

    def __new__(cls, name: str, function: Function | None = None) -> Self:
        macro = super().__new__(cls, name)
        macro.function = function
        return macro


def create_view(name: str, query: str, schema: str = "main") -> str:
    if isinstance(name, Macro):
        # Unlike a view, a macro would look for its tables in its caller's schema.
        body = query.replace("main.", f"{identifier(schema)}.")
        return f"create or replace macro {name} as\n{body};"
    return f"create or replace view {identifier(name)} as\n{query};"


def names_of(views: Views) -> list[str]:
    """The views' names, without the macros'."""
    return [name for name in views if not isinstance(name, Macro)]


def views_script(views: Views) -> str:
    header = "-- Start DuckDB in this folder, with: duckdb -init views.sql"
    return "\n\n".join([header, *(create_view(*view) for view in views.items())]) + "\n"
