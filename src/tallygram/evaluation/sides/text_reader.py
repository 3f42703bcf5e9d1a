"""Reading texts: several references to a row, and one prediction."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from tallygram.evaluation.metrics.lengths import LENGTH, length_band
from tallygram.evaluation.settings.text import TextSettings
from tallygram.evaluation.sides.misreads import TEXT_SIGNS
from tallygram.evaluation.sides.reader import SideReader
from tallygram.evaluation.sides.side import ReadSide, Side, each_text, flattened
from tallygram.evaluation.sides.side_texts import SideTexts
from tallygram.evaluation.sides.text_misreads import refuse_misread_texts, refuse_unscorable_texts
from tallygram.evaluation.sides.text_readings import inferred_settings, with_rule
from tallygram.inputs import names
from tallygram.inputs.formats.table import Table
from tallygram.inputs.tokenizer_files import read_sentencepiece
from tallygram.runs.statistics.units import slice_column
from tallygram.text.markup import without_model_marks

# The target language, as NLLB, mBART, M2M100, Marian and MADLAD write it before a translation.
_LANGUAGE_CODE = (
    r"^\s*(?:[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2}|__[a-z]{2,3}__|>>[a-z]{2,3}<<|<2[a-z]{2,3}>)"
    r"(?:\s+|$)"
)


class TextReader(SideReader[TextSettings]):
    usual_columns = names.GENERATED
    signs = TEXT_SIGNS
    made_slices = (LENGTH,)

    def settle_values(self, sides: Sequence[Side]) -> None:
        if self.settings.tokenizer_file:
            name, model = read_sentencepiece(self.settings.tokenizer_file, self.scratch)
            self.settings = replace(self.settings, bleu_tokenizer=name, sentencepiece=model)

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        values = _with_plain_line_ends(super().values(side, table, batch))
        return _references(values, self.settings) if side.role == "gold" else _one_text(values)

    def settle_rows(self, sides: Sequence[ReadSide]) -> list[ReadSide]:
        """Remove models' marks, refuse what looks misread, and infer how to compare the texts."""
        gold, *systems = (self._without_marks(SideTexts(read)) for read in sides)
        refuse_misread_texts(self.settings, gold, systems)
        self.settings = inferred_settings(self.settings, gold, systems)
        refuse_unscorable_texts(self.settings, gold, systems)
        return self._with_lengths([texts.read for texts in (gold, *systems)])

    def _with_lengths(self, sides: list[ReadSide]) -> list[ReadSide]:
        column = slice_column(LENGTH)
        if LENGTH not in self.settings.by or any(column in read.columns for read in sides):
            return sides
        band = length_band(pl.col("gold").list.first()).alias(column)
        return [sides[0].rewritten(self.scratch, lambda rows: rows.with_columns(band)), *sides[1:]]

    def _without_marks(self, side: SideTexts) -> SideTexts:
        if self.settings.keep_markup:
            return side
        bare, suspects = side, side.batches(["<", "["])
        # --strip-markup has removed these already.
        if not self.settings.strip_markup and any(
            not without_model_marks(texts).equals(texts) for texts in suspects
        ):
            bare = self._rewritten(bare, without_model_marks)
        # A code alone is an answer, and a stray one is a word, such as Python's __eq__.
        coded = bare.count(_LANGUAGE_CODE + r"\S", ["_", "<"])
        if coded and 10 * coded >= bare.filled:
            bare = self._rewritten(bare, lambda texts: texts.str.replace(_LANGUAGE_CODE, ""))
        if bare is not side:
            side.read.side.table.notes["a model's marks removed"] = None
            self.settings = replace(self.settings, marks_removed=True)
            if side.read.side.role == "gold":
                self.settings = with_rule(self.settings, "marks", "removed")
        return bare

    def _rewritten(self, side: SideTexts, change: Callable[[pl.Series], pl.Series]) -> SideTexts:
        role = side.read.side.role
        changed = pl.col(role).map_batches(change, pl.String)
        if side.read.rows.schema[role] == pl.List:
            each = pl.element().map_batches(change, pl.String, is_elementwise=True)
            changed = pl.col(role).list.eval(each)
        return SideTexts(side.read.rewritten(self.scratch, lambda rows: rows.with_columns(changed)))


def _with_plain_line_ends(values: pl.Series) -> pl.Series:
    """Make CRLF and CR a newline, so that a file saved on Windows gives the same figures."""
    if not flattened(values).str.contains("\r", literal=True).any():
        return values
    return each_text(values, lambda text: text.str.replace_all("\r\n?", "\n"))


def _references(values: pl.Series, settings: TextSettings) -> pl.Series:
    separator = settings.reference_separator
    if values.dtype == pl.String and separator and separator != "none":
        values = values.str.split(separator).list.eval(pl.element().filter(pl.element() != ""))
    if values.dtype == pl.String:
        return values
    # A question without an answer is rightly answered by the empty text.
    answers = pl.when(pl.first().list.len() == 0).then(pl.lit([""])).otherwise(pl.first())
    return values.to_frame().select(answers).to_series()


def _one_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String or (values.list.len() > 1).any():
        return values
    only = pl.when(pl.first().list.len() == 0).then(pl.lit("")).otherwise(pl.first().list.first())
    return values.to_frame().select(only).to_series()
