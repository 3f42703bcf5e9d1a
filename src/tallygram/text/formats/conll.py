"""CoNLL files: a token on each line, and a blank line after each sentence.

As a table, a row is a sentence and each column a list. Columns are named 1, 2, ... from the left,
and -1, -2, ... from the right.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice

import polars as pl

from tallygram.errors import InputError
from tallygram.text.formats.table import Table
from tallygram.text.lines import read_blocks

_BATCH_SENTENCES = 10_000
_OTHER_LAYOUT = "if each line holds a whole sentence's tags, pass --input-format text"

Sentence = tuple[int, list[list[str]]]


class ConllTable(Table):
    rows_called = "sentences"
    positional = True

    @cached_property
    def _is_conllu(self) -> bool:
        return ".conllu" in self.source.path.suffixes

    @cached_property
    def width(self) -> int:
        _, rows = next(self._sentences(), (0, [[]]))
        return len(rows[0])

    @property
    def columns(self) -> list[str]:
        return [str(sign * n) for sign in (1, -1) for n in range(1, self.width + 1)]

    def token_column(self, tag_columns: int) -> str | None:
        return "2" if self._is_conllu else "1" if self.width > tag_columns else None

    def tag_column(self, from_end: int) -> str:
        return "4" if self._is_conllu else str(-from_end)

    def refuse_sentence_lines(self) -> None:
        """Lines of tags, such as `B-LOC I-LOC`, would pass for a token and its tag."""
        sentences = list(islice(self._sentences(), 2))
        if self.reading.input_format or len(sentences) != 1 or self.width < 2:
            return
        rows = sentences[0][1]
        tags = {cell for row in rows for cell in row[1:]}
        if len(rows) == 1 or all(row[0] in tags or re.match("O$|[BIES]-", row[0]) for row in rows):
            raise InputError(
                f"{self.source.name} can be read in two ways: {_OTHER_LAYOUT}; "
                "if it holds a token and its tag, pass --input-format conll"
            )

    def batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        places = {name: int(column) - (int(column) > 0) for name, column in wanted.items()}
        sentences = self._sentences()
        while batch := list(islice(sentences, _BATCH_SENTENCES)):
            columns = {
                name: [[row[place] for row in rows] for _, rows in batch]
                for name, place in places.items()
            }
            yield pl.DataFrame({"line": [line for line, _ in batch], **columns})

    def _sentences(self) -> Iterator[Sentence]:
        # No line is ever skipped here, as that would shift a sentence's tags.
        rows: list[list[str]] = []
        first_line = width = 0
        for block in read_blocks(self.source, self.reading.encoding):
            for line, text in enumerate(block.data[:-1].decode().split("\n"), block.first_line):
                text = text.strip(" \t")
                if not text or text.startswith("-DOCSTART-"):
                    if rows:
                        yield first_line, rows
                    rows = []
                    continue
                if not rows and re.match(r"# [\w.]+( id)? =", text):
                    continue
                # CoNLL-U's comments, multiword tokens and empty nodes carry no tag.
                if self._is_conllu and re.match(r"#|\d+[-.]\d", text):
                    continue
                cells = text.split("\t")  # where tabs separate, a token may hold a space
                if len(cells) == 1 or (width and len(cells) != width):
                    cells = re.split("[ \t]+", text)
                width = width or len(cells)
                if len(cells) != width:
                    problem = f"{len(cells)} columns where the first line has {width}"
                    raise self.fault(line, f"{problem}; mend the line or, {_OTHER_LAYOUT}")
                first_line = first_line if rows else line
                rows.append(cells)
        if rows:
            yield first_line, rows
