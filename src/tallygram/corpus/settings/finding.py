"""Settings of the search for phrases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tallygram.command import values
from tallygram.command.options import choice, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.counting import BySource
from tallygram.corpus.settings.curation import Wording, fold_option
from tallygram.lm.settings.making import inputs_option
from tallygram.text.settings import TOKENIZERS


@dataclass(frozen=True, kw_only=True)
class FindSettings(Resources, BySource, Wording):
    inputs: tuple[Input, ...] = inputs_option("the corpus")
    phrase: tuple[str, ...] = option(
        r"what to find, with * for any one token and \* for an asterisk; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="TEXT",
    )
    phrases: Input | None = reads(
        "a text file with a phrase on each line", values.source, None, metavar="FILE"
    )
    output: Path | None = writes("file", "write every match to this file", None, short="-o")
    by: str = option(
        "count for each file, or for each value of a column",
        values.text,
        "file",
        metavar="file|COLUMN",
    )
    fold: str | None = fold_option(
        "straight and curly quotes, and values of --by that differ in case or in a number's form"
    )
    context: int = option(
        "characters to give on each side of a match", values.whole_number(0), 40, metavar="N"
    )
    tokenizer: str = choice("how the text and the phrases are cut", TOKENIZERS, "unicode")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if not self.phrase and not self.phrases:
            yield f"say what to find, with {spell('phrase')} or {spell('phrases')}"
