"""Naming a neural model, and how it is run."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, option, reads
from tallygram.command.values import NEURAL_PREFIX, NeuralName

ModelName = Path | NeuralName


def any_model(value: Any) -> ModelName:
    if not values.names_neural_model(value):
        return values.path(value)
    given = values.text(value).removeprefix(NEURAL_PREFIX)
    if not given or "\0" in given:
        raise ValueError(f"must be hf:NAME or hf:FOLDER, not {value!r}")
    return NeuralName(os.path.expanduser(given))  # noqa: PTH111 (as in values.path)


def any_model_option() -> Any:
    help = "a model folder, or a neural model as hf:NAME or hf:FOLDER"
    return reads(help, any_model, positional=True, metavar="MODEL")


def short_name(model: ModelName) -> str:
    return model.resolve().name if isinstance(model, Path) else str(model)


@dataclass(frozen=True, kw_only=True)
class NeuralUse(Settings):
    device: str = option(
        "where a neural model runs, such as cuda, cuda:1 or mps", values.text, "cpu", recorded=False
    )
    batch_size: int | None = option(
        "windows that a neural model takes at once (default: as many as make 1,024 tokens)",
        values.whole_number(1),
        None,
        metavar="N",
        recorded=False,
    )
    window: int | None = option(
        "tokens that a neural model sees at once (default: all that it can, up to 2,048)",
        values.whole_number(1),
        None,
        metavar="TOKENS",
        recorded=False,
    )

    @property
    def has_neural_model(self) -> bool:
        return any(map(_is_neural, vars(self).values()))

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.window and not self.has_neural_model:
            yield f"{spell('window')} is for a neural model; an n-gram model's is its order"


def _is_neural(value: Any) -> bool:
    return any(map(_is_neural, value)) if type(value) is tuple else isinstance(value, NeuralName)
