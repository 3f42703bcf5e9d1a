"""Settings that several corpus commands share."""

from dataclasses import dataclass
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, flag, option, writes
from tallygram.command.resources import Resources
from tallygram.inputs.settings import TextReading
from tallygram.lm.settings.making import MAX_ORDER
from tallygram.text.settings import TOKENIZERS


@dataclass(frozen=True, kw_only=True)
class WholeRecords(TextReading):
    """The reading of a command that accounts for every record, and not only for the words."""

    # One that many chats share would make them all look alike.
    reads_system_prompts = False

    textless: str | None = choice(
        "what becomes of a record without text (default: stop, if it may lie in another column)",
        ("keep", "drop"),
        None,
    )


TOKENIZER_HELP = "how a text is cut into words; words is unicode without the punctuation"


fraction = values.number("from 0 to 1", lambda share: 0 <= share <= 1)


def table_option(help: str, **details: Any) -> Any:
    return writes("file", help, None, **details)


def fold_option(what: str) -> Any:
    return choice(f"keep apart {what}", ("none",), None)


def ngram_lengths_option(default: tuple[int, ...]) -> Any:
    lengths = values.comma_list(values.whole_number(1, MAX_ORDER))
    return option("the lengths of the n-grams", lengths, default, metavar="N,N,...")


@dataclass(frozen=True, kw_only=True)
class Wording(Settings):
    tokenizer: str = choice(TOKENIZER_HELP, TOKENIZERS, "words")
    keep_case: bool = flag("keep upper case; the whitespace and char tokenizers always do")


@dataclass(frozen=True, kw_only=True)
class DocumentReading(Resources, WholeRecords):
    documents: str = choice(
        "whether a document is a line or row, or a whole file", ("rows", "files"), "rows"
    )
