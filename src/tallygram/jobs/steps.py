"""A job's steps as its file writes them: with defaults, parameters and `for_each`."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from tallygram.command.options import suggestion
from tallygram.command.urls import without_credentials

Values = dict[str, Any]

_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_MOST_COMBINATIONS = 10_000


def with_overrides(declared: Values, given: Mapping[str, Any]) -> tuple[Values, list[str]]:
    """The parameters' values, and what is wrong. Text is read as the default's type asks."""
    values, problems = dict(declared), []
    for name, value in given.items():
        default = declared.get(name)
        if name not in declared:
            known = suggestion(name, declared) if declared else "declare it under [params]"
            if name == "date":
                known = "give the run's date with --date"
            problems.append(f"{name} is no parameter of this job; {known}")
        elif isinstance(default, list) and isinstance(value, str):
            values[name] = [item.strip() for item in value.split(",")]
        elif isinstance(default, bool) and isinstance(value, str):
            values[name] = {"true": True, "false": False}.get(value.lower(), value)
        elif value is not None:
            values[name] = value
    for name, value in values.items():
        if without_credentials(str(value)) != str(value):
            problems.append(
                f"the parameter {name} holds a URL with credentials, which Prefect would store; "
                "give them in the environment or a profile"
            )
    return values, problems


def combinations(for_each: Any, params: Values, day: str) -> list[Values]:
    """Every combination of a step's `for_each`. Raises ValueError if that is ill-formed."""
    lists = filled(for_each, {"date": day} | params) if isinstance(for_each, dict) else None
    if lists is None or not all(isinstance(items, list) and items for items in lists.values()):
        raise ValueError('for_each must give each name a list, as in { task = ["a", "b"] }')
    if clash := lists.keys() & params.keys():
        raise ValueError(f"for_each uses {clash.pop()}, which is a parameter too; rename one")
    found = []
    for items in product(*lists.values()):
        found.append(dict(zip(lists, items, strict=True)))
        if len(found) > _MOST_COMBINATIONS:
            raise ValueError(f"for_each makes more than {_MOST_COMBINATIONS:,} steps")
    return found


def filled(value: Any, names: Values) -> Any:
    """Replace each {name}. Braces around anything else stay as they are."""
    if isinstance(value, dict):
        return {_filled_text(key, names): filled(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, names) for item in value]
    if not isinstance(value, str):
        return value
    whole = _PLACEHOLDER.fullmatch(value)
    if whole and isinstance(kept := names.get(whole[1]), bool | list | dict):
        return [str(item) for item in kept] if isinstance(kept, list) else kept
    return _filled_text(value, names)


def placeholders(value: Any) -> set[str]:
    return set(_PLACEHOLDER.findall(str(value)))


def as_text(value: Any) -> str:
    """A parameter's value, as --param takes it."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _filled_text(text: str, names: Values) -> str:
    return _PLACEHOLDER.sub(lambda match: as_text(names.get(match[1], match[0])), text)
