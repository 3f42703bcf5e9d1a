"""What all the labels together decide: fastText's lines, padding, and each class's spelling."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.tags import IGNORED
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.sides.class_spellings import (
    case_is_spelling,
    one_spelling_each,
    respelled,
)
from tallygram.evaluation.sides.side import ReadSide
from tallygram.text.markup import without_model_marks
from tallygram.text.spellings import spelling_key

_FASTTEXT_LABEL = r"__label__\S+"
_SPREADSHEET_ERROR = re.compile(r"(?i)#(N/A|NV|REF!|VALUE!|NAME\?|NUM!|NULL!|DIV/0!|ERROR!)")


def settle_labels(
    settings: LabelSettings, sides: Sequence[ReadSide], scratch: Path
) -> tuple[LabelSettings, list[ReadSide]]:
    """`sides` are the gold and then the systems. Classes in the settings are respelled too."""
    if settings.list_cells != "text":
        sides = [_with_fasttext_labels(read, settings, scratch) for read in sides]
    sides = _without_ignored(sides, settings, scratch)
    if settings.fold != "none":
        _refuse_spreadsheet_errors(sides[:1] if settings.extract else sides)
        sides = respelled(sides, _undecorated(sides), scratch, are_sets=not settings.top_k)
    # In an expression, x and X are two variables.
    if settings.fold in ("none", "spelling") or settings.extract == "math":
        return settings, sides

    gold = sides[0].label_counts
    named = [*(settings.labels or ()), *(settings.prob_classes or ())]
    named += [settings.positive] if settings.positive else []
    predicted = {label for read in sides[1:] for label in read.label_counts}
    # Classes that are declared in both forms are two.
    if len({*map(spelling_key, settings.labels or ())}) < len({*(settings.labels or ())}):
        return settings, sides
    # Two questions' answers may be spelled in two ways, which raises no doubt about classes.
    merge_gold = bool(settings.extract) and not case_is_spelling(gold, predicted)
    changes = one_spelling_each(gold, [*predicted, *named], sides[0].side.shown, merge_gold)
    renamed = {spelling_key(old): new for old, new in settings.map_label}
    for label in predicted - gold.keys():
        new = renamed.get(spelling_key(label))
        if new is not None:
            changes[label] = changes.get(new, new)

    def spelled(labels: Sequence[str] | None) -> tuple[str, ...] | None:
        return None if labels is None else tuple(changes.get(label, label) for label in labels)

    settings = replace(
        settings,
        labels=spelled(settings.labels),
        prob_classes=spelled(settings.prob_classes),
        positive=settings.positive and changes.get(settings.positive, settings.positive),
    )
    return settings, respelled(sides, changes, scratch, are_sets=not settings.top_k)


def _refuse_spreadsheet_errors(sides: Sequence[ReadSide]) -> None:
    for read in sides:
        errors = sorted(label for label in read.label_counts if _SPREADSHEET_ERROR.fullmatch(label))
        if errors:
            leave_out = f"pass --ignore-label {errors[0]!r} to leave those rows out"
            mend = leave_out if read.side.role == "gold" else "clear those cells and pass --missing"
            raise InputError(
                f"{read.side.shown} has {errors[0]}, which a spreadsheet writes where a formula "
                f"fails; {mend}, or --fold none if it is a class"
            )


def _undecorated(sides: Sequence[ReadSide]) -> dict[str, str]:
    """For each gold label that is predicted in quotes, bold or a model's marks: the label."""
    gold = sides[0].label_counts
    foreign = sorted({label for read in sides[1:] for label in read.label_counts} - gold.keys())
    bare = without_model_marks(pl.Series(foreign, dtype=pl.String))
    bare = bare.str.replace_all(r"[\u200b\u2060\ufeff]", "").str.strip_chars(" \n*`\"'“”")
    keys = {spelling_key(label) for label in gold}
    pairs = zip(foreign, bare, strict=True)
    return {label: own for label, own in pairs if own != label and spelling_key(own) in keys}


def _with_fasttext_labels(read: ReadSide, settings: LabelSettings, scratch: Path) -> ReadSide:
    """Take the labels out of lines that hold several, or a text or probability beside one."""
    role, lines = read.side.role, read.label_counts
    is_fasttext = all(line.startswith("__label__") for line in lines)
    if not is_fasttext or read.rows.schema[role] == pl.List:
        return read
    if all(re.fullmatch(_FASTTEXT_LABEL, line) for line in lines):
        return read
    labels = pl.col(role).cast(pl.String).str.extract_all(_FASTTEXT_LABEL)
    if all(line.count("__label__") == 1 for line in lines):
        labels = labels.list.first().cast(pl.Categorical)
    elif role == "gold" or not settings.top_k:
        labels = labels.list.unique().list.sort()
    return read.rewritten(scratch, lambda rows: rows.with_columns(labels))


def _without_ignored(
    sides: Sequence[ReadSide], settings: LabelSettings, scratch: Path
) -> list[ReadSide]:
    """Leave out the examples whose gold label is --ignore-label."""
    gold = sides[0]
    key = spelling_key(settings.ignore_label or IGNORED)
    ignored = [label for label in gold.label_counts if spelling_key(label) == key]
    if not ignored or settings.ignore_label == "none":
        return list(sides)
    if gold.rows.schema["gold"] == pl.List:
        raise InputError(
            f"{gold.side.shown} has {ignored[0]} in its lists; use `eval tags` if a list has a tag "
            "for each token, or pass --ignore-label none if it is a label like the others"
        )
    if settings.ignore_label is None:
        if settings.extract or IGNORED in (settings.labels or ()):
            return list(sides)
        raise InputError(
            f"{gold.side.shown} has the label {IGNORED}, with which PyTorch marks padding; pass "
            f"--ignore-label={IGNORED} to leave those rows out, or --ignore-label none if it is "
            "a class"
        )
    if len(ignored) == len(gold.label_counts):
        raise InputError(f"--ignore-label leaves no row of {gold.side.shown}; check the file")
    is_ignored = pl.col("gold").cast(pl.String).is_in(ignored)
    ids = pl.concat(rows.filter(is_ignored)["id"] for rows in gold.rows.frames(["id", "gold"]))
    kept = ~pl.col("id").is_in(ids.implode())
    return [read.rewritten(scratch, lambda rows: rows.filter(kept)) for read in sides]
