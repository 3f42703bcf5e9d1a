"""Reading texts: several references to a row, and one prediction."""

from collections.abc import Sequence

import polars as pl

from tallygram.evaluation.settings.text import TextSettings
from tallygram.evaluation.sides.misreads import TEXT_SIGNS
from tallygram.evaluation.sides.reader import SideReader
from tallygram.evaluation.sides.side import ReadSide, Side
from tallygram.evaluation.sides.side_texts import SideTexts
from tallygram.evaluation.sides.text_misreads import refuse_misread_texts, refuse_unscorable_texts
from tallygram.evaluation.sides.text_readings import inferred_settings, with_rule
from tallygram.inputs import names
from tallygram.inputs.formats.table import Table
from tallygram.text.markup import without_model_marks


class TextReader(SideReader[TextSettings]):
    usual_columns = names.GENERATED
    signs = TEXT_SIGNS

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        values = _with_plain_line_ends(super().values(side, table, batch))
        return _references(values, self.settings) if side.role == "gold" else _one_text(values)

    def settle_rows(self, sides: Sequence[ReadSide]) -> list[ReadSide]:
        """Remove models' marks, refuse what looks misread, and infer how to compare the texts."""
        gold, *systems = (SideTexts(self._without_marks(read)) for read in sides)
        refuse_misread_texts(self.settings, gold, systems)
        self.settings = inferred_settings(self.settings, gold, systems)
        refuse_unscorable_texts(self.settings, gold, systems)
        return [texts.read for texts in (gold, *systems)]

    def _without_marks(self, read: ReadSide) -> ReadSide:
        if self.settings.keep_markup or self.settings.strip_markup:
            return read
        if all(without_model_marks(texts).equals(texts) for texts in SideTexts(read).batches()):
            return read
        if read.side.role == "gold":
            self.settings = with_rule(self.settings, "marks", "removed")
        read.side.table.notes["a model's marks removed"] = None
        column = pl.col(read.side.role)
        if read.rows.schema[read.side.role] == pl.String:
            bare = column.map_batches(without_model_marks, pl.String)
        else:
            each = pl.element().map_batches(without_model_marks, pl.String, is_elementwise=True)
            bare = column.list.eval(each)
        return read.rewritten(self.scratch, lambda rows: rows.with_columns(bare))


def _with_plain_line_ends(values: pl.Series) -> pl.Series:
    """Make CRLF and CR a newline, so that a file saved on Windows gives the same figures."""
    texts = values if values.dtype == pl.String else values.explode()
    if not texts.str.contains("\r", literal=True).any():
        return values
    if values.dtype == pl.String:
        return values.str.replace_all("\r\n?", "\n")
    return values.list.eval(pl.element().str.replace_all("\r\n?", "\n"))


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
