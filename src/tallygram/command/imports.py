"""Imports that wait until they are needed: optional dependencies, and classes named in tables."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from tallygram.command.errors import InputError


def require_package(package: str, purpose: str) -> None:
    if find_spec(package.replace("-", "_")) is None:
        raise InputError(f"{purpose} needs {package}; install it with: pip install {package}")


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"{purpose} needs the extra `{extra}`; install it with: "
            f"pip install 'tallygram[{extra}]'"
        )


def load(entry: str) -> Any:
    return resolve_name(f"tallygram.{entry}")
