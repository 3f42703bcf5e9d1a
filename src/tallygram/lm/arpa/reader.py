"""Reading an ARPA file as a stream of checked batches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.table import numbered
from tallygram.inputs.lines import read_blocks
from tallygram.inputs.sources import Source
from tallygram.lm.arpa.foreign import checked_head, refuse_unreadable_form
from tallygram.lm.settings.making import MAX_ORDER
from tallygram.text.tokenizers import WHITESPACE_TOKEN

# A probability of 1 can come out this far above 0 in a file with four decimals.
_LOG10_ROUNDING = 1e-4


@dataclass
class ArpaReader:
    source: Source
    encoding: str | None

    def __post_init__(self) -> None:
        self.declared: list[int] = []  # the header's count of each order
        self.preamble: list[str] = []  # the first lines before the header
        self._section: int | None = None  # 0 in the header, and then the order
        self._rows = 0
        self._ended = False

    def fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.source.name}, line {line}: {problem}; mend or export it again")

    def refuse(self, lines: pl.Series, problem: str) -> None:
        if len(lines):
            raise self.fault(lines[0], problem)

    def batches(self) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each order's rows, as `line`, `log10_prob`, `log10_backoff` and `w0`, `w1`, ..."""
        checked_head(self.source)
        last_line = 0
        for block in read_blocks(self.source, self.encoding):
            rows = numbered(block.lines().str.strip_chars(" \t").to_frame("text"), block.first_line)
            last_line = block.first_line + rows.height - 1
            rows = rows.filter(pl.col("text") != "")
            start = 0
            for mark in [*rows["text"].str.starts_with("\\").arg_true(), rows.height]:
                if mark > start:
                    yield from self._body(rows[start:mark])
                if mark < rows.height:
                    self._mark(*rows.row(mark))
                start = mark + 1
        if self._section is None:
            raise InputError(f"{self.source.name} is not an ARPA file: it has no \\data\\ line")
        if not self._ended:
            raise self.fault(last_line, "the file stops without \\end\\, so it is truncated")

    def _mark(self, text: str, line: int) -> None:
        if self._section is None:
            self._section = 0 if text == "\\data\\" else None
            return
        if not self.declared:
            raise self.fault(line, "the header lists no `ngram 1=COUNT`")
        count = self.declared[self._section - 1]
        if self._section and self._rows != count:
            promise = f"the header promises {count:,} {self._section}-grams"
            raise self.fault(line, f"{promise}, but {self._rows:,} end here")
        more = self._section < len(self.declared)
        expected = f"\\{self._section + 1}-grams:" if more else "\\end\\"
        if self._ended or text != expected:
            raise self.fault(line, f"expected {'nothing more' if self._ended else expected}")
        self._ended = not more
        if more:
            self._section, self._rows = self._section + 1, 0

    def _body(self, rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        if self._ended:
            raise self.fault(rows["line"][0], "text follows \\end\\")
        if self._section is None:
            self.preamble += rows["text"].head(100 - len(self.preamble)).to_list()
            for text in self.preamble:
                refuse_unreadable_form(self.source.name, text)
        elif self._section == 0:
            for text, line in rows.iter_rows():
                order = len(self.declared) + 1
                match = re.fullmatch(rf"ngram\s+{order}\s*=\s*([0-9]{{1,18}})", text)
                if not match or order > MAX_ORDER:
                    raise self.fault(line, f"expected `ngram {order}=COUNT`, to order {MAX_ORDER}")
                self.declared.append(int(match[1]))
        else:
            self._rows += rows.height
            yield self._section, self._ngrams(rows, self._section)

    def _ngrams(self, rows: pl.DataFrame, order: int) -> pl.DataFrame:
        # Splitting is several times as fast as matching, and is right unless spaces come in runs.
        fields = rows["text"].str.replace_all("\t", " ", literal=True).str.split(" ")
        if (fields.explode() == "").any():
            fields = rows["text"].str.extract_all(WHITESPACE_TOKEN)

        def number(place: int) -> pl.Series:
            field = fields.list.get(place, null_on_oob=True).fill_null("0")
            return field.cast(pl.Float64, strict=False)

        prob, backoff = number(0), number(order + 1)
        shaped = fields.list.len().is_between(order + 1, order + 2)
        shaped &= prob.is_not_null() & backoff.is_not_null()
        at_most_0 = prob.is_not_nan() & (prob <= _LOG10_ROUNDING)
        checks = {
            f"expected a log10 probability, {order} word(s), and perhaps a log10 backoff": shaped,
            "a log10 probability must not be above 0": at_most_0,
            "a log10 backoff must lie between -300 and 300": backoff.is_between(-300, 300),
            "the highest order has no backoffs": (backoff == 0) | (order < len(self.declared)),
        }
        for problem, holds in checks.items():
            self.refuse(rows["line"].filter(~holds), problem)
        words = {f"w{place}": fields.list.get(place + 1) for place in range(order)}
        return rows.select(
            "line", log10_prob=prob.clip(upper_bound=0), log10_backoff=backoff, **words
        )
