"""CoNLL files: a token on each line, and a blank line after each sentence.

As a table, a row is a sentence and each column a list. Columns are named 1, 2, ... from the left,
and -1, -2, ... from the right. The column `text` has the tokens with spaces between them.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.table import Table
from tallygram.inputs.lines import read_blocks

_BATCH_SENTENCES = 10_000
_SAMPLE_SENTENCES = 200
_OTHER_LAYOUT = "if each line holds a whole sentence's tags, pass --input-format text"
# A line that begins with # may also be a token's, such as a hashtag's.
_COMMENT = re.compile(r"# [\w.]+( id)? =|# ?(begin|end) document|# new(doc|par)\b")

Sentence = tuple[int, list[list[str]]]


def looks_like_conllu(lines: list[str]) -> bool:
    """Ten columns, of which the first numbers the tokens and the last holds no span tag."""
    rows = [line.split("\t" if "\t" in line else None) for line in lines if line[0] != "#"][:20]
    numbered = all(len(row) == 10 and re.fullmatch(r"\d+([-.]\d+)?", row[0]) for row in rows)
    begins = bool(rows) and numbered and rows[0][0] in ("1", "1-2", "1-3")
    spaced = begins and "\t" not in "".join(lines) and not any("_" in row for row in rows)
    return begins and not spaced and not any(re.match("O$|[BIES]-", row[-1]) for row in rows)


class ConllTable(Table):
    format = "conll"
    rows_called = "sentences"
    positional = True

    @cached_property
    def _first_sentences(self) -> list[list[list[str]]]:
        return [rows for _, rows in islice(self._sentences(), _SAMPLE_SENTENCES)]

    @property
    def width(self) -> int:
        return max((len(rows[0]) for rows in self._first_sentences), default=0)

    @property
    def own_columns(self) -> list[str]:
        numbers = [str(sign * n) for sign in (1, -1) for n in range(1, self.width + 1)]
        return [*numbers, "text"] if numbers else []

    def token_column(self, tag_columns: int) -> str | None:
        return "1" if self.width > tag_columns else None

    def tag_column(self, from_end: int) -> str:
        return str(-from_end)

    def last_tag_sets(self) -> tuple[set[str], set[str]]:
        """The tags other than O in the last column but one, and in the last."""
        rows = [row for sentence in self._first_sentences for row in sentence if row[1:]]
        return {row[-2] for row in rows} - {"O"}, {row[-1] for row in rows} - {"O"}

    def refuse_sentence_lines(self) -> None:
        """Lines of tags, such as `B-LOC I-LOC`, would pass for a token and its tag."""
        if self.reading.input_format or len(self._first_sentences) != 1 or self.width < 2:
            return
        [rows] = self._first_sentences
        tags = {cell for row in rows for cell in row[1:]}
        tag_first = [row[0] in tags or re.match("O$|[BIES]-", row[0]) for row in rows]
        named = self.source.path.suffix.startswith(".conll")
        if all(tag_first) or (len(rows) == 1 and not named):
            raise InputError(
                f"{self.source.name} can be read in two ways: {_OTHER_LAYOUT}; "
                "if it holds a token and its tag, pass --input-format conll"
            )

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        numbers = {n: self.token_column(0) if c == "text" else c for n, c in wanted.items()}
        places = {name: int(number or 1) for name, number in numbers.items()}
        sentences, widths = self._sentences(), set()
        while batch := list(islice(sentences, _BATCH_SENTENCES)):
            for line, rows in batch:
                width = len(rows[0])
                widths.add(width)
                if width < max(*map(abs, places.values()), min(self.width, 2)):
                    problem = f"this sentence has only {width} column(s); mend it"
                    raise self.fault(line, f"{problem} or, {_OTHER_LAYOUT}")
            columns = {
                name: [[row[place - (place > 0)] for row in rows] for _, rows in batch]
                for name, place in places.items()
            }
            texts = [name for name, column in wanted.items() if column == "text"]
            frame = pl.DataFrame({"line": [line for line, _ in batch], **columns})
            yield frame.with_columns(pl.col(texts).list.join(" "))
        if len(widths) > 1 and min(places.values()) < 0:
            self.warn(
                f"sentences have from {min(widths)} to {max(widths)} columns, and the tags are "
                "counted from the right; --gold-column and --pred-column can count from the left"
            )

    def is_no_token(self, text: str) -> bool:
        return False

    def _sentences(self) -> Iterator[Sentence]:
        for lines in self._paragraphs():
            last = _cells(lines[-1][1], 0)
            while lines and _is_comment(lines[0][1], len(last)):
                del lines[0]
            width = len(_cells(lines[0][1], len(last))) if lines else 0
            rows = [_cells(text, width) for _, text in lines]
            for (line, _), cells in zip(lines, rows, strict=True):
                if len(cells) != width:
                    problem = f"{len(cells)} columns where the sentence's first line has {width}"
                    raise self.fault(line, f"{problem}; mend the line or, {_OTHER_LAYOUT}")
            if rows:
                yield lines[0][0], rows

    def _paragraphs(self) -> Iterator[list[tuple[int, str]]]:
        # No line is ever skipped here, as that would shift a sentence's tags.
        lines: list[tuple[int, str]] = []
        for block in read_blocks(self.source, self.reading.encoding):
            for line, text in enumerate(block.data[:-1].decode().split("\n"), block.first_line):
                text = text.strip(" \t")
                if not text or text.startswith(("-DOCSTART-", "#end document")):
                    if lines:
                        yield lines
                    lines = []
                elif not self.is_no_token(text):
                    lines.append((line, text))
        if lines:
            yield lines


class ConlluTable(ConllTable):
    """Universal Dependencies' form: a token's number, its spelling, its lemma, its tag, ..."""

    format = "conllu"

    def token_column(self, tag_columns: int) -> str:
        return "2"

    def tag_column(self, from_end: int) -> str:
        return "4"

    def refuse_sentence_lines(self) -> None:
        pass

    def is_no_token(self, text: str) -> bool:
        """Comments, multiword tokens and empty nodes carry no tag."""
        return bool(re.match(r"#|\d+[-.]\d", text))


def _cells(text: str, width: int) -> list[str]:
    cells = text.split("\t")  # where tabs separate, a token may hold a space
    spaced = len(cells) == 1 or (width and len(cells) != width)
    return re.split("[ \t]+", text) if spaced else cells


def _is_comment(text: str, width: int) -> bool:
    return bool(_COMMENT.match(text)) or (text[:2] == "# " and len(_cells(text, width)) != width)
