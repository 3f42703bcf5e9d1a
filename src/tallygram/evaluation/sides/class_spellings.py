"""Giving each class one spelling, on all sides."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.sides.side import ReadSide
from tallygram.text.spellings import respellings, spelling_key, twins

_PLAINLY_CASED = re.compile(r"[A-Z0-9]*|[A-Z]?[a-z0-9]*|[A-Za-z][a-z]{2,}([A-Z][a-z]+)+")
# A few names such as iPhone are ordinary labels.
_FEWEST_CODES = 5


def one_spelling_each(
    gold: Collection[str], others: Collection[str], shown: str, merge_gold: bool = False
) -> dict[str, str]:
    """For each label that differs from another only in case or a number's form: the gold's form.

    Two such forms in the gold may be two classes, so they are refused unless `merge_gold`.
    """
    if not merge_gold and case_is_spelling(gold, others):
        return {}
    in_gold = twins(gold)
    if in_gold and not merge_gold:
        cases = some_of([" and ".join(map(repr, group[:2])) for group in in_gold]).replace('"', "")
        raise InputError(
            f"{shown} has {cases}; pass --fold spelling if such forms are one class, or "
            "--fold none if they are two"
        )
    return respellings([*gold, *others], {*gold} - respellings(gold).keys())


def case_is_spelling(gold: Collection[str], others: Collection[str]) -> bool:
    """Whether the labels are codes in which a capital is another letter.

    Supertags such as A_nx0Vnx1 and Buckwalter's Arabic are so, and both sides then keep the case.
    """
    codes = [label for label in gold if _is_code(label)]
    if not any(map(_is_code, others)):
        return False
    many = len(codes) >= _FEWEST_CODES and 10 * len(codes) >= len(gold)
    return many or len(set(map(spelling_key, codes))) < len(codes)


def _is_code(label: str) -> bool:
    words = re.findall("[A-Za-z0-9]+", label)
    return label.isascii() and not all(_PLAINLY_CASED.fullmatch(word) for word in words)


def respelled(
    sides: Sequence[ReadSide], changes: Mapping[str, str], scratch: Path, are_sets: bool = False
) -> list[ReadSide]:
    """The sides with each label replaced as `changes` says."""

    def respell(rows: pl.DataFrame) -> pl.DataFrame:
        role = "gold" if "gold" in rows.columns else "pred"
        values = rows[role]
        if values.dtype != pl.List:
            return rows.with_columns(values.cast(pl.String).replace(changes).cast(values.dtype))
        values = values.list.eval(pl.element().replace(changes))
        return rows.with_columns(values.list.unique().list.sort() if are_sets else values)

    return [
        read.rewritten(scratch, respell) if changes.keys() & read.label_counts.keys() else read
        for read in sides
    ]
