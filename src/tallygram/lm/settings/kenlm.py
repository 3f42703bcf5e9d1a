"""Naming a KenLM file, and how text is prepared for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PosixPath
from typing import Any

from tallygram.command import values
from tallygram.command.options import option, reads
from tallygram.lm.settings.neural import ModelName, NeuralUse, any_model

_MAX_UNKNOWN, _MAX_UNKNOWN_TO_KENLM = 0.7, 0.5


class KenlmFile(PosixPath):
    """A path that was given as kenlm:FILE."""


def scoring_model(value: Any) -> ModelName:
    if not values.names_kenlm_model(value):
        return any_model(value)
    return KenlmFile(values.path(value.removeprefix(values.KENLM_PREFIX)))


def named_scoring_model(value: Any) -> tuple[str, ModelName]:
    return values.named_path(value, scoring_model)


def scoring_model_option() -> Any:
    help = "a model folder, a KenLM file as kenlm:FILE, or a neural model as hf:NAME or hf:FOLDER"
    return reads(help, scoring_model, positional=True, metavar="MODEL")


def max_unknown_option(help: str, recorded: bool = True) -> Any:
    share = values.number("from 0 to 1", lambda share: 0 <= share <= 1)
    return option(help, share, None, metavar="SHARE", recorded=recorded)


@dataclass(frozen=True, kw_only=True)
class KenlmUse(NeuralUse):
    tokenizer_file: Path | None = reads(
        "the SentencePiece .model or tokenizer.json that cut a kenlm: model's text",
        values.path,
        None,
        metavar="FILE",
    )
    preprocess: str | None = option(
        "what was done to a kenlm: model's text before that (default: nothing, unless the "
        "model's words show otherwise, which stops the run)",
        values.one_of("ccnet", "lower", "none"),
        None,
        metavar="ccnet|lower|none",
        recorded=False,
    )
    max_unknown: float | None = max_unknown_option(
        "stop if a kenlm: model lacks more than this share of the words (default: 0.5)",
        recorded=False,
    )

    @property
    def has_kenlm_model(self) -> bool:
        return any(isinstance(path, KenlmFile) for path in self.inputs_named())

    @property
    def unknown_limit(self) -> float:
        if self.max_unknown is not None:
            return self.max_unknown
        return _MAX_UNKNOWN_TO_KENLM if self.has_kenlm_model else _MAX_UNKNOWN

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name in ("tokenizer_file", "preprocess"):
            if self.is_set(name) and not self.has_kenlm_model:
                yield f"{spell(name)} is for a model given as kenlm:FILE; any other has its own"
