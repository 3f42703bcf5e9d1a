"""Functions that Python gives among an evaluation's metrics."""

from collections.abc import Iterable, Mapping
from typing import Any

from tallygram.command.errors import InputError, some_of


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
    lower = settings.pop("lower_is_better", ())
    lower = [lower] if isinstance(lower, str) else [*lower]
    unknown = [name for name in lower if name not in names]
    if unknown:
        raise InputError(f"lower_is_better {unknown[0]!r} is none of {some_of(names)}")
    return {"functions": names, "callables": [each for _, each in named], "lower_is_better": lower}
