"""Settings of an ablation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import choice, flag, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.inputs.settings import CorpusReading
from tallygram.lm.settings.making import MAX_ORDER, SMOOTHINGS, Subwords
from tallygram.text.settings import MODEL_TOKENIZERS


def _named_source(value: Any) -> tuple[str, Input]:
    name, path = values.named_path(value)
    return name, values.source(path)


def _size(value: Any) -> int | None:
    return None if value == "all" else int(values.whole_number(1)(value))


def _sweep(help: str, item: values.Parser, default: Any) -> Any:
    return option(
        f"{help}; the first is the baseline's",
        values.comma_list(item),
        (default,),
        metavar="A,B,...",
    )


@dataclass(frozen=True, kw_only=True)
class AblateSettings(Subwords, Resources, CorpusReading):
    source: tuple[tuple[str, Input], ...] = reads(
        "a named part of the corpus; with several, each is left out in turn",
        _named_source,
        repeated=True,
        metavar="NAME=INPUT",
    )
    held_out: tuple[Input, ...] = reads(
        "the text to score", values.source, repeated=True, metavar="INPUT", in_memory="corpus"
    )
    output: Path = writes("report", "the report folder to add this run to", short="-o")
    order: tuple[int, ...] = _sweep("orders", values.whole_number(1, MAX_ORDER), 3)
    smoothing: tuple[str, ...] = _sweep(
        "smoothing methods", values.one_of(*SMOOTHINGS), "kneser-ney"
    )
    max_vocab: tuple[int | None, ...] = _sweep(
        "vocabulary sizes, or all (the default)", _size, None
    )
    min_count: tuple[int, ...] = _sweep("least counts of a kept word", values.whole_number(1), 1)
    tokenizer: str = choice("how a line is cut into words", MODEL_TOKENIZERS, "unicode")
    keep_case: bool = flag("keep upper case in the unicode tokenizer")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if "stupid-backoff" in self.smoothing:
            yield f"{spell('smoothing')} stupid-backoff has no perplexity to compare"
