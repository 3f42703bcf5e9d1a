"""Settings of `overlap` and `decontaminate`, which search for test items."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tallygram.command import values
from tallygram.command.options import choice, column_option, flag, option, reads
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.corpus.settings.shared import TOKENIZER_HELP, Wording, fraction, table_option
from tallygram.inputs.settings import FORMATS, TextReading
from tallygram.lm.settings.making import inputs_option
from tallygram.runs.settings.gates import Limits

_LEAST_WORDS = 5


@dataclass(frozen=True, kw_only=True)
class ItemSearch(Limits, Resources, TextReading, Wording):
    figures: ClassVar[tuple[str, ...]] = (
        "items",
        "contaminated",
        "contaminated_rate",
        "clean",
        "too_short",
    )
    streamed = ("inputs",)
    reads_system_prompts = True

    inputs: tuple[Input, ...] = inputs_option("the training corpus")
    items: tuple[Input, ...] = reads(
        "the test items, one on each line or row; may be repeated",
        values.source,
        in_memory="prompts",
        repeated=True,
        metavar="INPUT",
    )
    # Not char, for which a line break and a space would differ.
    tokenizer: str = choice(TOKENIZER_HELP, ("words", "unicode", "whitespace"), "words")
    item_column: tuple[str, ...] = option(
        "a column that holds an item's text; may be repeated (default: a usual name, and the "
        "longer texts of the other columns)",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    item_format: str | None = choice(
        "the items' format (default: known by name and content)", FORMATS, None
    )
    id: str | None = column_option("the column that names each item (default: a usual name)")
    order: int = option(
        "words in an n-gram that counts as a match", values.whole_number(1, 1000), 13, short="-n"
    )
    min_words: int | None = option(
        "an item under --order words matches whole: inside a document if it has this many, and "
        f"else only as a whole document (default: {_LEAST_WORDS})",
        values.whole_number(1, 1000),
        None,
        metavar="N",
    )
    no_edits: bool = flag("do not look for lightly edited copies of the items")
    with_template: bool = flag("words that many items share, such as an instruction, also match")

    @property
    def least_words(self) -> int:
        """The length of the shortest match inside a document."""
        return min(self.min_words or _LEAST_WORDS, self.order)


@dataclass(frozen=True, kw_only=True)
class DecontaminateSettings(ItemSearch, DocumentOutputs):
    figures = (*DocumentOutputs.figures, *ItemSearch.figures)

    matches: Path | None = table_option(
        "write a row for each dropped document and each item in it to this file"
    )


@dataclass(frozen=True, kw_only=True)
class OverlapSettings(ItemSearch):
    output: Path | None = table_option("write a row for each item to this file", short="-o")
    min_coverage: float = option(
        "an item is contaminated only if matches cover at least this share of its words",
        fraction,
        0.0,
        metavar="SHARE",
    )
