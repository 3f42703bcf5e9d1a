"""Reading and checking n-best lists."""

import re

import polars as pl

from tallygram.errors import some_of
from tallygram.inputs.columns import no_usual_column, numbers
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.records import Wanted
from tallygram.lm.nbest import moses_rows, without_marks, without_numbers
from tallygram.settings.rescoring import RescoreSettings
from tallygram.tasks.score.read_rows import Batches

_SCORE_COLUMNS = ("score", "am_score", "acoustic_score", "decoder_score", "logprob")


class _ScoreColumn(Wanted):
    def find(self, table: Table) -> str | None:
        """In lines of text, a number is the place of a field between `|||`."""
        in_lines = isinstance(table, PlainText) and (self.chosen or "").isdecimal()
        return None if in_lines else super().find(table)


def score_column(settings: RescoreSettings) -> Wanted:
    return _ScoreColumn(settings.score_column, "--score-column", _SCORE_COLUMNS)


def checked_hypotheses(settings: RescoreSettings, batches: Batches) -> Batches:
    place = settings.score_column or ""
    lists = _Lists()
    for table, batch in batches:
        if isinstance(table, PlainText):
            batch = moses_rows(table, batch, int(place) if place.isdecimal() else None)
        if "id" not in batch.columns:
            raise no_usual_column(table, "the id that groups the hypotheses", "--id")
        if settings.numbered_ids:
            batch = without_numbers(table, batch)
        if "score" not in batch.columns:
            if len(table.columns) > 2:  # one of the others may be the score
                raise no_usual_column(table, "the decoder's score", "--score-column")
            batch = batch.with_columns(score=pl.lit("0"))
        scores = numbers(table, "score", batch["score"])
        for row in (~scores.is_finite().fill_null(False)).arg_true():
            raise table.fault(
                batch["line"][row], f"the score must be a number, not {batch['score'][row]!r}"
            )
        doubts = lists.pooling_warnings(table, batch) + _unused_scores(settings, table)
        table.warnings |= dict.fromkeys(doubts)
        yield table, batch.with_columns(without_marks(batch["text"]), score=scores)


class _Lists:
    """The ids met so far. Each part of a split decoding counts its sentences from 0 again."""

    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self._last: str | None = None
        self._warned = False

    def pooling_warnings(self, table: Table, batch: pl.DataFrame) -> list[str]:
        for id in () if self._warned else batch["id"].rle().struct.field("value"):
            # A table's rows may be in any order, but Moses writes a sentence's lines together.
            interrupted = isinstance(table, PlainText) and id != self._last and id in self._tables
            if interrupted or self._tables.setdefault(id, table) is not table:
                self._warned = True
                return [
                    f"the id {id!r} begins a second list in {table.source.name}, and all its "
                    "hypotheses compete; if they are of different sentences, give those different "
                    "ids, or rescore each file alone"
                ]
            self._last = id
        return []


def _unused_scores(settings: RescoreSettings, table: Table) -> list[str]:
    """A decoder's score may be in parts, as in am_score and lm_score."""
    used = None if settings.score_column else score_column(settings).find(table)
    others = [name for name in table.columns if name != used and re.search("(?i)score|cost", name)]
    if not (used and others) or used.lower() == "score":
        return []
    return [
        f"{used!r} is taken as the decoder's whole score, without {some_of(others)}; confirm "
        "that with --score-column, or give their sum in a column named score"
    ]
