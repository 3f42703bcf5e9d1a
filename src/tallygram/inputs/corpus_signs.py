"""Signs that a corpus file is not a sentence on each line.

A file's opening decides how it is read. Each later block is judged as it is read, so that no file
is read once more for this, and one that turns into something else stops.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from tallygram.command.errors import InputError
from tallygram.inputs.formats.plain import OPENING_BYTES, PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import Joined
from tallygram.inputs.line_keys import LineKeys, line_keys
from tallygram.inputs.lines import TextBlock
from tallygram.inputs.settings import CorpusReading, Reading
from tallygram.inputs.stretches import are_many, stretches_of
from tallygram.inputs.wrapping import Wrapping, wrapping_of

# Span tags, and the parts of speech of Universal Dependencies and the Penn Treebank.
_TAG = re.compile(
    r"O|[BIESLU]-\S+|ADJ|AD[PV]|AUX|[CS]CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB"
    r"|CC|CD|DT|IN|JJ[RS]?|MD|NNP?S?|POS|PRP\$?|RB[RS]?|RP|TO|VB[DGNPZ]?|WDT|WP|WRB"
)
_OF_AN_ID = re.compile("[0-9_]")
_AS_TABLE = "--input-format {} --no-header --text-column NUMBER"
_RECORDS_JUDGED = 16
# What is left of a file after its last whole block may be too little to say anything about it.
_SCRAP_BYTES = 16 << 10


def refuse_other_kinds(table: PlainText) -> None:
    lines, name = table.first_lines, table.source.name
    if re.search(r"(?m)^\\data\\\s+ngram +1 *=", "\n".join(line[:100] for line in lines)):
        raise InputError(f"{name} is an ARPA model, not a corpus; use `tallygram import`")
    if lines[1:] and all(re.fullmatch(r"[^\t]++\t[0-9]++", line) for line in lines):
        raise InputError(
            f"{name} looks like lines of words<TAB>count; "
            "pass --counts to train on those, or --input-format text if it is a corpus"
        )


def layout_doubt(stretches: Sequence[Sequence[str]]) -> str | None:
    """Describe any ids, tags or columns on the lines, with the flag for each reading."""
    doubts = [doubt for doubt in map(_layout_of, stretches) if doubt]
    if not are_many(len(doubts), len(stretches)):
        return None
    return f"{doubts[0]} to read the text alone, or --input-format text if all of a line is text"


def is_wrapped(table: PlainText) -> bool:
    """Whether the file is to be read as wrapped prose, where no flag says how."""
    if not _wrapping_is_open(table.reading):
        return False
    wrapping = wrapping_of(table.opening)
    takes_split = isinstance(table.reading, CorpusReading)
    if wrapping is Wrapping.PARTIAL or (wrapping is Wrapping.SLIGHT and takes_split):
        raise InputError(f"{table.source.name}: {_wrapping_doubt(table.reading)}")
    return wrapping is not Wrapping.NONE


def has_wrapped_records(table: Table, column: str) -> bool:
    """Whether most records hold wrapped prose, where no flag says how to find their sentences."""
    if not isinstance(table.reading, CorpusReading) or table.reading.split:
        return False
    if isinstance(column, Joined):
        return any(
            has_wrapped_records(table, own) for own in column.columns if own in table.columns
        )
    texts = table.first_texts(column)
    texts = texts[:: len(texts) // _RECORDS_JUDGED + 1]
    found = [wrapping_of(stretches_of(f"{text}\n".encode())) for text in texts if "\n" in text]
    if 2 * (len(found) - found.count(Wrapping.NONE)) <= len(texts):
        return False
    if Wrapping.THROUGHOUT not in found and len(found) < _RECORDS_JUDGED / 2:
        raise InputError(f"{table.source.name}: {_wrapping_doubt(table.reading)}")
    return True


def check_later_block(table: PlainText, block: TextBlock, as_prose: bool) -> None:
    """Stop at a block that the reading chosen by the file's opening would misread."""
    if len(block.data) <= (OPENING_BYTES if block.first_line == 1 else _SCRAP_BYTES):
        return
    stretches, reading = stretches_of(block.data), table.reading
    doubt = None if reading.input_format else layout_doubt(stretches)
    may_be_wrapped = not doubt and not as_prose and _wrapping_is_open(reading)
    if may_be_wrapped and wrapping_of(stretches) is not Wrapping.NONE:
        doubt = _wrapping_doubt(reading)
    if doubt:
        raise InputError(f"{table.source.name}, after line {block.first_line}: {doubt}")


def _wrapping_is_open(reading: Reading) -> bool:
    return not (reading.split if isinstance(reading, CorpusReading) else reading.input_format)


def _wrapping_doubt(reading: Reading) -> str:
    if isinstance(reading, CorpusReading):
        cure = "pass --split sentences if it is, or --split lines if each line is a sentence"
    else:
        cure = "give that a file of its own, or pass --input-format text if each line is a document"
    return f"some of it looks like prose with wrapped lines; {cure}"


def _layout_of(stretch: Sequence[str]) -> str | None:
    lines = [line for line in stretch if line.strip()]
    if all(line.startswith("__label__") for line in lines):
        return "its lines begin with fastText's labels; remove them"
    if not lines[1:]:
        return None
    if 2 * sum(map(_may_have_id, lines)) > len(lines):
        for keys in line_keys(lines):
            if _are_ids(keys, lines):
                named = keys.format and f"--input-format {keys.format.format}"
                flags = named or _AS_TABLE.format("csv")
                return f"its lines carry ids such as {keys.ids[0]!r}; pass {flags}"
    if _end_in_tags(lines):
        return "its lines end in tags; pass --input-format conll"
    if 10 * sum("\t" in line.strip() for line in lines) >= 9 * len(lines):
        return f"its lines have columns; pass {_AS_TABLE.format('tsv')}"
    if len(lines) == len(stretch) and _are_cells_of_one_column(lines):
        return "its lines with a comma are in quotes; pass --input-format csv --no-header"
    return None


def _are_cells_of_one_column(lines: Sequence[str]) -> bool:
    """Whether just the lines that CSV must quote are in quotes; dialogue has others too."""
    quoted = [line for line in lines if line[0] == '"' and re.fullmatch(r'"(?:[^"]|"")*+"', line)]
    with_commas = [line for line in lines if "," in line]
    needed = [line for line in lines if "," in line or '"' in line[1:-1]]
    return len(with_commas) > 1 and quoted == needed


def _may_have_id(line: str) -> bool:
    """A quick look for a digit or underscore in the first or last word, as an id has."""
    line = line.strip()
    return bool(_OF_AN_ID.search(line.partition(" ")[0] + line.rpartition(" ")[2]))


def _are_ids(keys: LineKeys, lines: Sequence[str]) -> bool:
    if not (keys.are_likely and keys.label_texts):
        return False
    if keys.format is None and not all(re.search("[,;|\t]", line) for line in lines):
        return False  # a last word with a digit in it
    if not keys.are_numbers or keys.lines > 4:
        return True
    # A few sentences may each begin with a number, but hardly count up as they do so.
    numbers = [int(id) for id in keys.ids if id.isdecimal() and len(id) < 20]
    return len(numbers) == keys.lines and all(b == a + 1 for a, b in pairwise(numbers))


def _end_in_tags(lines: Sequence[str]) -> bool:
    rows = (line.split(maxsplit=12) for line in lines if line[0] != "#")
    tags = []
    for row in rows:
        # A mark of punctuation is its own tag in the Penn Treebank.
        if not row[1:] or not (_TAG.fullmatch(row[-1]) or not any(map(str.isalnum, row[-1]))):
            return False
        tags.append(row[-1])
    named = sum(bool(_TAG.fullmatch(tag)) for tag in tags)
    return named > 1 and 2 * named > len(tags)
