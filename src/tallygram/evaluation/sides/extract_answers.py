"""Replacing a side's free texts by the answers in them."""

import polars as pl

from tallygram.evaluation.metrics.additions import NO_MATCH
from tallygram.evaluation.metrics.spelling import plain_number
from tallygram.evaluation.settings.shared import AnswerSettings
from tallygram.evaluation.sides.answers import Extractor
from tallygram.evaluation.sides.side import Side
from tallygram.inputs.columns import as_text
from tallygram.inputs.formats.table import Table
from tallygram.runs.cells import SHOWN, spelled_out

RESPONSE = f"{SHOWN}full_prediction"
# Until the rows are joined, this tells a text without an answer from a missing one.
NO_ANSWER = "(no match)"


def with_answers(
    settings: AnswerSettings, side: Side, table: Table, batch: pl.DataFrame
) -> pl.DataFrame:
    pattern, flag = settings.extract, "--extract"
    if side.role == "gold":
        pattern, flag = settings.gold_extract, "--gold-extract"
    by_value = "number" in (settings.extract, settings.gold_extract)
    if side.role == "slices" or not (pattern or by_value):
        return batch
    texts = as_text(table, side.value, batch["value"])
    answers = Extractor(pattern, flag).answers(texts) if pattern else texts
    if by_value:
        listed = answers.dtype == pl.List
        distinct = (answers.explode() if listed else answers).drop_nulls().unique()
        plain = {answer: plain_number(answer) for answer in distinct}
        answers = (
            answers.list.eval(pl.element().replace(plain)) if listed else answers.replace(plain)
        )
    batch, lost = batch.with_columns(value=answers), answers.is_null() & texts.is_not_null()
    shown = spelled_out(texts.to_frame()).to_series()
    if side.role == "gold" or not pattern:
        return table.without(
            batch,
            lost,
            "no gold answer",
            lambda row: f"{flag} finds nothing in {shown[row][-60:]!r}; mend the pattern",
        )
    stand_in = pl.lit([NO_ANSWER] if answers.dtype == pl.List else NO_ANSWER)
    return batch.with_columns(
        pl.when(lost).then(stand_in).otherwise("value").alias("value"),
        lost.alias(NO_MATCH),
        shown.alias(RESPONSE),
    )
