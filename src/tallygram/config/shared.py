"""Groups of settings that several commands take."""

from dataclasses import dataclass

from tallygram.config import values
from tallygram.config.options import Settings, choice, option

INPUT_FORMATS = ("text", "csv", "tsv", "jsonl", "conll")


@dataclass(frozen=True, kw_only=True)
class Resources(Settings):
    memory: int | None = option(
        "memory to stay within, such as 2GB (default: half of what is available)",
        values.byte_size,
        None,
        metavar="SIZE",
    )
    workers: int | None = option(
        "steps to run at once (default: one a core)", values.whole_number(1, 1024), None
    )


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How a user's files are read."""

    encoding: str | None = option(
        "the files' encoding, such as cp1252 (default: UTF-8, or UTF-16 by its byte order mark)",
        values.encoding,
        None,
    )
    input_format: str | None = choice(
        "the files' format (default: known by name and content)", INPUT_FORMATS, None
    )


@dataclass(frozen=True, kw_only=True)
class CorpusReading(Reading):
    text_column: str | None = option(
        "the column or JSON key that holds the text", values.text, None, metavar="COLUMN"
    )

    def for_side_files(self) -> "CorpusReading":
        """For a word list or held-out text, which need not have the corpus's format."""
        return CorpusReading(encoding=self.encoding, text_column=self.text_column)
