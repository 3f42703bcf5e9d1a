"""The pipeline behind each command, imported only when it runs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, cast

from tallygram.flows.outcomes.outcome import Outcome
from tallygram.flows.running.runner import Runner

Pipeline = Callable[[Any, Runner], Outcome]

# A pipeline is the function named for its command in the module of the same name, but for these.
_OTHER_NAMES = {"eval": "evaluate", "import": "import_arpa", "sql": "save_query"}


def pipeline_of(command: str) -> Pipeline:
    word = command.partition(" ")[0]
    name = _OTHER_NAMES.get(word, word)
    return cast(Pipeline, getattr(import_module(f"tallygram.flows.{name}"), name))
