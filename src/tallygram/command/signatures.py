"""Showing a Python function's `**settings` in its signature and its docstring."""

import inspect
import re
from collections.abc import Callable
from inspect import Parameter
from typing import Any, TypeVar

from tallygram.command.options import Option, Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def shows_options(kind: type[Settings]) -> Callable[[Function], Function]:
    """Add the options to a function's signature and docstring, without wrapping it."""

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        options = {
            name: option
            for name, option in kind.declarations().items()
            # The function passes these on from its own parameters, perhaps under other names.
            if not (option.positional or (option.required and option.reads))
            and name not in signature.parameters
        }
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=_default(option))
            for name, option in options.items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*named, *added, rest])
        entries = "\n".join(_entry(name, option) for name, option in options.items())
        function.__doc__ = f"{inspect.getdoc(function) or ''}\n\nOptions:\n{entries}".lstrip()
        return function

    return describe


def _default(option: Option) -> Any:
    if option.required:
        return Parameter.empty
    # A sweep over the one value None is asked for as None.
    return None if option.default == (None,) else option.default


def _entry(name: str, option: Option) -> str:
    default = " (required)" if option.required else f"={_default(option)!r}"
    help = re.sub(r"--([a-z][a-z-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`", option.help)
    help = help.replace("may be repeated", "may be a list").replace("repeat it", "give a list")
    choices = (option.metavar or "").split("|")
    if len(choices) > 1:
        default += f"  ({' | '.join(choices)})"
    return f"    {name}{default}\n        {help}"
