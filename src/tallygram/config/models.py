"""Settings of the commands that make and use language models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.config import values
from tallygram.config.options import Settings, choice, flag, option
from tallygram.config.shared import CorpusReading, Resources
from tallygram.config.values import Input

MAX_ORDER = 32
SMOOTHINGS = ("kneser-ney", "add-delta", "mle")
TOKENIZERS = ("unicode", "whitespace", "char")


def inputs_option(what: str) -> Any:
    help = f"{what}: files, folders, globs, or - for standard input"
    return option(help, values.source, positional=True, repeated=True, metavar="INPUT")


def model_option() -> Any:
    return option("a model folder", values.path, positional=True, metavar="MODEL")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Resources, CorpusReading):
    inputs: tuple[Input, ...] = inputs_option("the corpus")
    output: Path = option("the model folder to write", values.path, short="-o", metavar="MODEL")
    order: int = option("words in the longest n-gram", values.whole_number(1, MAX_ORDER), 3)
    smoothing: str = choice("how counts become probabilities", SMOOTHINGS, "kneser-ney")
    delta: float | None = option(
        "what add-delta adds to every count (default: 1)",
        values.number("from 1e-12 to 1e12", lambda delta: 1e-12 <= delta <= 1e12),
        None,
    )
    tokenizer: str = choice("how a line is cut into words", TOKENIZERS, "unicode")
    keep_case: bool = flag("keep upper case in the unicode tokenizer")
    min_count: int = option("words seen fewer times become <unk>", values.whole_number(1), 1)
    max_vocab: int | None = option(
        "keep this many of the most frequent words; the rest become <unk>",
        values.whole_number(1),
        None,
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.delta is not None and self.smoothing != "add-delta":
            yield (
                f"{spell('delta')} has no effect on {self.smoothing}: "
                f"drop it, or set {spell('smoothing')} to add-delta"
            )


@dataclass(frozen=True, kw_only=True)
class ScoreSettings(Resources, CorpusReading):
    model: Path = model_option()
    inputs: tuple[Input, ...] = inputs_option("the text to score")
    output: Path | None = option(
        "write a row for each line to this file",
        values.table_file,
        None,
        short="-o",
        metavar="FILE",
    )
    per_token: bool = flag("write a row for each token instead")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.per_token and self.output is None:
            yield f"{spell('per_token')} needs {spell('output')}, the file that takes the rows"


@dataclass(frozen=True, kw_only=True)
class PredictSettings(Settings):
    model: Path = model_option()
    context: str = option("the words so far", values.text, "", positional=True, metavar="CONTEXT")
    k: int = option("how many words to list", values.whole_number(1), 10)
    no_bos: bool = flag("the context is not the start of a sentence")
