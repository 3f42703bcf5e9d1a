"""How a user's files are read: the formats, and the settings that every reading command takes."""

from dataclasses import dataclass
from typing import Any, ClassVar

from tallygram.command import values
from tallygram.command.options import Settings, choice, flag, option, reads

# By a value of --input-format, which is also a file's suffix.
FORMATS = {
    "text": "inputs.formats.plain:PlainText",
    "csv": "inputs.formats.delimited:CsvTable",
    "tsv": "inputs.formats.delimited:TsvTable",
    "json": "inputs.formats.json_document:JsonDocument",
    "jsonl": "inputs.formats.json_lines:JsonLines",
    "conll": "inputs.formats.conll:ConllTable",
    "conllu": "inputs.formats.conll:ConlluTable",
    "kaldi": "inputs.formats.transcripts:KaldiText",
    "trn": "inputs.formats.transcripts:TrnText",
    "squad": "inputs.formats.json_document:JsonDocument",
    "wet": "inputs.formats.wet:WetFile",
    "harness": "inputs.formats.harness_log:HarnessLog",
    "inspect": "inputs.formats.inspect_log:InspectLog",
}


def _delimiter(value: Any) -> str:
    character = {"tab": "\t", "\\t": "\t"}.get(values.text(value), value)
    if len(character) != 1 or character in '"\r\n\0 ':
        raise ValueError(f"must be one character, or tab, not {value!r}")
    return str(character)


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How a user's files are read."""

    encoding: str | None = option(
        "the files' encoding, such as cp1252 (default: UTF-8, or UTF-16 by its byte order mark)",
        values.encoding,
        None,
    )
    input_format: str | None = choice(
        "the files' format (default: known by name and content)", FORMATS, None
    )
    on_error: str = choice("what a bad record does", ("stop", "skip"), "stop")
    delimiter: str | None = option(
        "what separates a table's cells, such as ; or tab (default: known by content)",
        _delimiter,
        None,
    )
    quotes: str | None = choice(
        "whether quotes enclose cells or are text (default: csv, but known by content in TSV)",
        ("csv", "text"),
        None,
    )
    decimal_mark: str | None = choice(
        "the decimal mark of a table's numbers (default: known by content)",
        ("point", "comma"),
        None,
    )
    no_header: bool = flag("a table has no header, and its columns are 1, 2, ...")
    skip_titles: bool = flag("leave out the rows above a header, even if they look like data")
    sheet: str | None = option("the sheet to read, of a workbook with several", values.text, None)
    strict: bool = flag("make any warning about the inputs an error")

    def named_columns(self) -> list[str]:
        """The columns that any setting names."""
        chosen = (getattr(self, n) for n, o in self.declarations().items() if o.metavar == "COLUMN")
        lists = ([each] if isinstance(each, str) else each for each in chosen if each is not None)
        return [name for names in lists for name in names if not name.lstrip("-").isdigit()]


@dataclass(frozen=True, kw_only=True)
class TextReading(Reading):
    # Whether a chat's system prompt is part of its text.
    reads_system_prompts: ClassVar[bool] = True

    text_column: str | tuple[str, ...] | None = option(
        "the column or JSON key that holds the text; may be repeated",
        values.text,
        None,
        repeated=True,
        metavar="COLUMN",
    )
    # Not a flag: the corpus's --input-format, for a side file whose lines have ids or the like.
    format_in_doubt: str | None = None

    def __post_init__(self) -> None:
        # One name is a string however it was given, so that signatures and manifests agree.
        names = self.text_columns
        object.__setattr__(self, "text_column", names if names[1:] else next(iter(names), None))

    @property
    def text_columns(self) -> tuple[str, ...]:
        chosen = self.text_column or ()
        return (chosen,) if isinstance(chosen, str) else tuple(dict.fromkeys(chosen))


@dataclass(frozen=True, kw_only=True)
class CorpusReading(TextReading):
    split: str | None = choice(
        "whether a line is a sentence, or the text is prose (default: prose if lines are wrapped)",
        ("lines", "sentences"),
        None,
    )

    def for_side_files(self) -> "CorpusReading":
        """For a word list or held-out text, which need not have the corpus's format."""
        return CorpusReading(
            encoding=self.encoding,
            text_column=self.text_column,
            split=self.split,
            format_in_doubt=self.input_format,
            skip_titles=self.skip_titles,
        )


@dataclass(frozen=True, kw_only=True)
class PeekSettings(Reading):
    file: values.Input = reads(
        "a file, or a folder or glob whose first file is shown",
        values.source,
        positional=True,
        metavar="FILE",
    )
    rows: int = option("how many rows to show", values.whole_number(1, 1000), 5, short="-n")
