"""Putting the answers in place of a side's texts."""

from typing import TYPE_CHECKING

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.extraction.math_answers import NO_ANSWER
from tallygram.evaluation.metrics.additions import NO_MATCH
from tallygram.evaluation.metrics.spelling import plain_number
from tallygram.evaluation.settings.shared import AnswerSettings
from tallygram.evaluation.sides.side import Side, each_text, flattened
from tallygram.inputs.columns import as_text
from tallygram.inputs.formats.table import Table
from tallygram.runs.cells import SHOWN, spelled_out

# The extractor's patterns take long to compile, so it is imported only to extract.
if TYPE_CHECKING:
    from tallygram.evaluation.extraction.extractor import Extractor

__all__ = ["NO_ANSWER", "RESPONSE", "extractor_of", "with_answers"]

RESPONSE = f"{SHOWN}full_prediction"
_NO_GOLD = {
    "choice": "is not one letter, so --extract choice could never match it. For several letters "
    "or for words, give --extract a pattern, such as 'Answer: ([A-Z]+)'",
    "number": "is not one number, so --extract number could never match it. For expressions, "
    "use --extract math",
}


def extractor_of(pattern: str, flag: str) -> "Extractor":
    from tallygram.evaluation.extraction.extractor import Extractor

    return Extractor(pattern, flag)


def with_answers(
    settings: AnswerSettings, side: Side, table: Table, batch: pl.DataFrame
) -> pl.DataFrame:
    if not (settings.extract or settings.gold_extract):
        return batch
    from tallygram.evaluation.extraction.extractor import READY, Extractor

    pattern, flag = settings.extract, "--extract"
    if side.role == "gold":
        pattern, flag = settings.gold_extract, "--gold-extract"
    by_value = "number" in (settings.extract, settings.gold_extract)
    if side.role == "slices" or not (pattern or by_value or settings.extract in READY):
        return batch
    texts = as_text(table, side.value, batch["value"])
    answers = texts
    if pattern:
        answers = Extractor(pattern, flag).answers(texts)
    elif settings.extract and settings.extract in READY:
        answers = Extractor(settings.extract, "--extract").gold_answers(texts)
        if side.role == "gold" and settings.extract in _NO_GOLD:
            _refuse_unreadable(texts, answers, _NO_GOLD[settings.extract])
        answers = answers.fill_null(texts)
    if side.role == "gold" and pattern and answers.dtype == pl.List:
        found = answers.list.drop_nulls()
        answers = pl.select(pl.when(found.list.len() > 0).then(found)).to_series()
    if by_value:
        plain = {answer: plain_number(answer) for answer in flattened(answers).unique()}
        answers = each_text(answers, lambda answer: answer.replace(plain))
    batch, lost = batch.with_columns(value=answers), answers.is_null() & texts.is_not_null()
    shown = spelled_out(texts.to_frame()).to_series()
    if side.role == "gold" or not pattern:
        return table.without(
            batch,
            lost,
            "no gold answer",
            lambda row: f"{flag} finds nothing in {shown[row][-60:]!r}; mend the pattern",
        )
    no_answer = pl.lit([NO_ANSWER] if answers.dtype == pl.List else NO_ANSWER)
    return batch.with_columns(
        pl.when(lost).then(no_answer).otherwise("value").alias("value"),
        lost.alias(NO_MATCH),
        shown.alias(RESPONSE),
    )


def _refuse_unreadable(texts: pl.Series, answers: pl.Series, reason: str) -> None:
    if texts.dtype == pl.List:
        filled = texts.list.len() > 0
        texts, answers = texts.filter(filled).explode(), answers.filter(filled).explode()
    unreadable = texts.filter(answers.is_null() & (texts.str.strip_chars() != ""))
    if len(unreadable):
        raise InputError(
            f"the gold value {unreadable[0][-60:]!r} {reason}. "
            "--gold-extract '.+' keeps gold values as they are"
        )
