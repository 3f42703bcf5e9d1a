"""Functions that Python gives among an evaluation's metrics."""

from collections.abc import Iterable, Mapping
from typing import Any

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.directions import is_named_like_a_cost


def take_functions(settings: dict[str, Any]) -> dict[str, Any]:
    """Take them out of `metrics`, and return the settings that hold them."""
    given = settings.get("metrics")
    if isinstance(given, str) or not (callable(given) or isinstance(given, Iterable)):
        return {}
    listed = [given] if callable(given) else [*given]
    if isinstance(given, Mapping):
        named, built_in = [*given.items()], []
    else:
        named = [(getattr(each, "__name__", ""), each) for each in listed if callable(each)]
        built_in = [each for each in listed if not callable(each)]
    settings["metrics"] = built_in
    if not named:
        return {}
    if not built_in:
        del settings["metrics"]
    names = [name for name, _ in named]
    if len({*names}) < len(names) or not all(str(name).isidentifier() for name in names):
        raise InputError("give each function a name of its own, as in metrics={'name': function}")
    lower = _take_names(settings, "lower_is_better", names)
    higher = _take_names(settings, "higher_is_better", names)
    doubtful = [n for n in names if (n in lower) == (n in higher)]
    doubtful = [name for name in doubtful if name in lower or is_named_like_a_cost(name)]
    if doubtful:
        raise InputError(
            f"which way is {doubtful[0]!r} better? Name it in either lower_is_better or "
            "higher_is_better"
        )
    return {"functions": names, "callables": [each for _, each in named], "lower_is_better": lower}


def _take_names(settings: dict[str, Any], setting: str, functions: list[str]) -> list[str]:
    given = settings.pop(setting, ())
    names = [given] if isinstance(given, str) else [*given]
    unknown = [name for name in names if name not in functions]
    if unknown:
        raise InputError(f"{setting} {unknown[0]!r} is none of {some_of(functions)}")
    return names
