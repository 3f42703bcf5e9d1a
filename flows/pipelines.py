"""The pipeline behind each command, imported only when it runs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, cast

from tallygram.flows.outcome import Outcome
from tallygram.flows.runner import Runner

Pipeline = Callable[[Any, Runner], Outcome]

# Each is the function of that name in the module of that name.
_PIPELINES = {
    "init": "init",
    "train": "train",
    "score": "score",
    "predict": "predict",
    "eval labels": "evaluate",
    "eval text": "evaluate",
    "eval tags": "evaluate",
    "compare": "compare",
    "sql": "save_query",
    "info": "info",
}


def pipeline_of(command: str) -> Pipeline:
    name = _PIPELINES[command]
    return cast(Pipeline, getattr(import_module(f"tallygram.flows.{name}"), name))
