"""Reading and checking n-best lists."""

import re
from dataclasses import replace

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.inputs.columns import no_usual_column, numbers
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.records import Wanted
from tallygram.lm.predicting.nbest import moses_rows, without_marks, without_numbers
from tallygram.lm.settings.using import RescoreSettings
from tallygram.tasks.lm.score.answer_rows import Batches

_SCORE_COLUMNS = ("score", "am_score", "acoustic_score", "decoder_score", "logprob")
_COST = r"cost|distance|perplexity|entropy|(?<![a-z])(loss|nll|ppl|neg(ative|log)?)(?![a-z])"
_SCORE_OR_COST = rf"score|log_?prob|logp|likelihood|{_COST}"


class _ScoreColumn(Wanted):
    def find(self, table: Table) -> str | None:
        """In lines of text, `moses_rows` finds the score."""
        in_lines = isinstance(table, PlainText) and _is_moses_field(self.chosen or "score")
        return None if in_lines else super().find(table)


def _is_moses_field(name: str) -> bool:
    """A number is the place of a field between `|||`."""
    return name == "score" or name.isdecimal()


def score_columns(settings: RescoreSettings) -> dict[str, Wanted]:
    """The parts of the decoder's score, by the names that they get in a batch."""
    usual = _ScoreColumn(None, "--score-column", _SCORE_COLUMNS)
    wanted = [replace(usual, chosen=name) for name in settings.named_scores] or [usual]
    return {f"part_{place}": each for place, each in enumerate(wanted)}


def checked_hypotheses(settings: RescoreSettings, batches: Batches) -> Batches:
    """Each batch with the `id` of its list, and one `score` of which higher is better."""
    lists, parts = _Lists(settings), score_columns(settings)
    rows, ungrouped = 0, None
    for table, batch in batches:
        if len(table.columns) > 2 + len(parts) and not (settings.id or settings.numbered_ids):
            ungrouped = table
        if isinstance(table, PlainText):
            batch = _with_moses_fields(table, batch, parts)
        if "id" not in batch.columns:
            raise no_usual_column(table, "the id that groups the hypotheses", "--id")
        if settings.numbered_ids:
            batch = without_numbers(table, batch)
        score = _decoder_score(settings, table, batch, parts)
        batch = batch.drop(*parts, strict=False).with_columns(
            without_marks(batch["text"]), id=lists.ids(table, batch["id"]), score=score
        )
        rows += batch.height
        yield table, batch
    if ungrouped and lists.count == rows > 1:
        raise InputError(
            f"{ungrouped.source.name}: no id has a second hypothesis, so every row would win; name "
            "the column that groups them with --id, even if it is id, or pass --numbered-ids if "
            "utt7-1 and utt7-2 are hypotheses of utt7"
        )


def _with_moses_fields(table: Table, batch: pl.DataFrame, parts: dict[str, Wanted]) -> pl.DataFrame:
    scores = []
    for part, wanted in parts.items():
        place = wanted.chosen or ""
        rows = moses_rows(table, batch, int(place) if place.isdecimal() else None)
        scores.append(rows["score"].alias(part))
    return rows.drop("score").with_columns(scores)


def _decoder_score(
    settings: RescoreSettings, table: Table, batch: pl.DataFrame, parts: dict[str, Wanted]
) -> pl.Series:
    total = pl.zeros(batch.height, pl.Float64, eager=True)
    for part, wanted in parts.items():
        if part not in batch.columns:
            if len(table.columns) > 2:  # one of the others may be the score
                raise no_usual_column(table, "the decoder's score", "--score-column")
            continue
        column = wanted.find(table) or "score"
        if wanted.chosen is None:
            _refuse_unused_scores(table, column)
        scores = numbers(table, column, batch[part])
        bad = (~scores.is_finite().fill_null(False)).arg_true()
        if len(bad):
            problem = f"the score must be a number, not {batch[part][bad[0]]!r}"
            raise table.fault(batch["line"][bad[0]], problem)
        total += -scores if _is_cost(settings, table, wanted.chosen, column) else scores
    return total


def _is_cost(settings: RescoreSettings, table: Table, chosen: str | None, column: str) -> bool:
    if chosen in settings.lower_is_better:
        return True
    if chosen not in settings.higher_is_better and re.search(_COST, column.lower()):
        raise InputError(
            f"{table.source.name}: {column!r} is named like a cost; pass --lower-is-better "
            f"{chosen} if it is one, or --higher-is-better {chosen} if it is not"
        )
    return False


def _refuse_unused_scores(table: Table, used: str) -> None:
    """A decoder's score may be in parts, as in am_score and lm_score."""
    others = [n for n in table.columns if n != used and re.search(_SCORE_OR_COST, n.lower())]
    if others and used.lower() != "score":
        raise InputError(
            f"{table.source.name} has {some_of(others)} beside {used!r}; pass --score-column "
            f"{used} if that is the decoder's whole score, or repeat --score-column for each part "
            "to add them up"
        )


class _Lists:
    """The ids met so far. Each part of a split decoding counts its sentences from 0 again."""

    def __init__(self, settings: RescoreSettings) -> None:
        self._repeated_ids = settings.repeated_ids
        self._latest: dict[str, tuple[Table, int]] = {}  # an id's last list: its file and number
        self.count = 0
        self._last: str | None = None

    def ids(self, table: Table, ids: pl.Series) -> pl.Series:
        if self._repeated_ids == "merge":
            return ids
        numbered = [self._number(table, id) for id in ids.rle().struct.field("value")]
        if self._repeated_ids == "renumber":
            return pl.Series(numbered, dtype=pl.Int64).gather(ids.rle_id()).cast(pl.String)
        return ids

    def _number(self, table: Table, id: str) -> int:
        file, number = self._latest.get(id, (None, 0))
        # Rows may be in any order, but Moses counts the sentences and keeps their lines together.
        is_counted = isinstance(table, PlainText) and id.isdecimal()
        goes_on = file is table and (id == self._last or not is_counted)
        self._last = id
        if goes_on:
            return number
        if file is not None and self._repeated_ids == "error":
            raise InputError(
                f"the id {id!r} begins a second list in {table.source.name}; pass --repeated-ids "
                "renumber if that is another sentence, or --repeated-ids merge if its hypotheses "
                "compete with the first list's"
            )
        self._latest[id] = table, self.count
        self.count += 1
        return self.count - 1
