"""Signs that labels were misread."""

import re
from collections.abc import Collection, Mapping
from functools import cache, partial

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.classes import natural_order
from tallygram.evaluation.metrics.samples import SAMPLES
from tallygram.evaluation.metrics.spelling import plain_spelling
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.sides.answers import NO_ANSWER, extractor_of
from tallygram.evaluation.sides.misreads import (
    Pairs,
    Sign,
    are_numbers,
    constant_side,
    copy_of_the_gold,
    may_be_lists,
)
from tallygram.inputs import names
from tallygram.inputs.columns import scalars
from tallygram.inputs.list_cells import are_lists
from tallygram.text.spellings import spelling_key

_COUNT_COLUMNS = {"count", "counts", "cnt", "n", "num", "freq", "frequency", "total", "support"}
_COUNT_COLUMNS |= {"count(*)", "count_star()"}
_SHARE_COLUMNS = {"proportion", "share", "percent", "percentage", "pct"}
# With more classes than this, labels are answers, and one may well begin as another does.
_FEW_CLASSES = 50


def _settings(pairs: Pairs) -> LabelSettings:
    assert isinstance(pairs.settings, LabelSettings)
    return pairs.settings


def _lists_written_as_text(pairs: Pairs) -> None:
    # In mathematics, [0, 1] is an interval.
    if pairs.settings.list_cells or _settings(pairs).extract == "math":
        return
    for read in [pairs.gold] if _settings(pairs).extract else pairs.sides:
        labels = pl.Series(sorted(read.label_counts), dtype=pl.String)
        listed = labels.filter(are_lists(labels))
        if len(listed):
            raise may_be_lists(read, listed[0])


def _sets_written_as_text(pairs: Pairs) -> None:
    """Refuse labels such as a;b, where a and b are labels too, or b;a is."""
    settings = _settings(pairs)
    if settings.list_cells or settings.label_separator or settings.extract:
        return
    labels = {*pairs.gold.label_counts, *pairs.system.label_counts}
    for label in sorted(labels - {*(settings.labels or ())}):
        separator = next((mark for mark in "|;, " if mark in label), None)
        if separator is None or are_numbers([spelling_key(label)]):
            continue
        parts = [part.strip() for part in label.split(separator)]
        turned = {between.join(parts[::-1]) for between in (separator, f"{separator} ")}
        if labels.issuperset(parts) or (parts != parts[::-1] and turned & labels):
            raise InputError(
                f"{label[:60]!r} may be one label or several; pass --label-separator "
                f"{separator!r} if it is several, or --list-cells text if it is one"
            )


def _ranked_guesses(pairs: Pairs) -> None:
    """Refuse several predicted labels in every row, where every gold row has one."""
    settings = _settings(pairs)
    listed = pairs.system.rows.schema["pred"] == pl.List and SAMPLES not in pairs.system.columns
    if not listed or settings.top_k or settings.list_cells == "set":
        return
    sizes = {size for values in pairs.system.values() for size in values.list.len().drop_nulls()}
    gold_has_sets = any(
        values.dtype == pl.List and (values.list.len() != 1).any() for values in pairs.gold.values()
    )
    if min(sizes, default=0) > 1 and not gold_has_sets:
        raise InputError(
            f"each gold row has one label and {pairs.system.side.shown} has {min(sizes)} or more, "
            f"so accuracy is 0; pass --top-k {min(sizes)} if they are ranked guesses, "
            "--prob-column if they are probabilities, --list-cells samples if they are a "
            "question's samples, or --list-cells set if they are sets"
        )


def _rows_of_counts(pairs: Pairs) -> None:
    """Refuse a confusion matrix in rows, each of which would count as one example."""
    settings, gold, system = _settings(pairs), pairs.gold.side, pairs.system.side
    one_file = gold.table.source.path == system.table.source.path
    if not one_file or settings.pair_by_row or settings.weight_column or settings.has_counts:
        return
    used = {gold.value, system.value, *gold.extras.values(), *system.extras.values(), *gold.ids}
    used |= {*names.INDEXES, *(settings.pred_column or ())}
    unused = [name for name in gold.table.own_columns if name not in used]
    are_cells = cache(partial(_rows_are_cells, pairs))
    for column in unused:
        is_named = names.folded(column) in _COUNT_COLUMNS
        if gold.ids and not is_named:
            continue
        try:
            cells = scalars(gold.table, column, gold.table.sample_of(column))
        except InputError:
            continue  # lists and objects are no counts
        # Marks for thousands, and an empty cell for 0, do not make them any less counts.
        digits = cells.str.replace_all(r"[\s,'%]", "").replace("", None).drop_nulls()
        counts = digits.cast(pl.Float64, strict=False)
        if counts.has_nulls() or (counts < 0).any() or (counts == 1).all():
            continue
        is_whole = (counts == counts.round()).all()
        is_share = any(abs(float(counts.sum()) / whole - 1) < 0.005 for whole in (1, 100))
        is_share |= names.folded(column) in _SHARE_COLUMNS
        numbers_rows = (counts.diff().drop_nulls() == 1).all()
        if is_named:
            # A column that numbers the rows is often called n.
            may_name_rows = bool({*gold.ids} - {*names.INDEXES}) or (numbers_rows and column == "n")
            is_doubtful = (is_whole and not (gold.ids or numbers_rows)) or are_cells(may_name_rows)
        else:
            is_likely = (is_whole and not numbers_rows) or is_share
            is_doubtful = is_likely and are_cells(len(unused) > 1)
        if is_doubtful:
            raise InputError(
                f"{gold.shown}: {column!r} may say how many examples each row stands for; pass "
                f"--count-column {column!r} if it does, --weight-column {column!r} if it holds "
                "shares or weights, or --pair-by-row if a row is one example"
            )


def _rows_are_cells(pairs: Pairs, must_be_dense: bool) -> bool:
    """Whether no pair of labels recurs. If dense, the gold labels themselves do."""
    gold = pairs.gold
    if must_be_dense and 2 * len(gold.label_counts) > len(gold.rows):
        return False
    hashes = pl.concat(rows.select(pl.struct("gold", "pred").hash()) for rows in pairs.frames())
    return bool(hashes.to_series().is_unique().all())


def _other_names_for_the_classes(pairs: Pairs) -> None:
    settings = _settings(pairs)
    if settings.labels or settings.keeps_spellings_apart:
        return
    gold, pred = pairs.gold.label_counts, pairs.system.label_counts
    if settings.extract:
        _refuse_unreachable_gold(pairs, settings.extract)
        return
    if not settings.gold_extract:
        _refuse_near_spellings_in_gold(gold, pairs.gold.side.shown)
    _refuse_near_spellings(gold, pred, pairs.system.side.shown)
    refuse_other_names(pairs, gold, pred, "labels")


def _refuse_unreachable_gold(pairs: Pairs, pattern: str) -> None:
    """Refuse gold values that are not written as the extracted answers are.

    Answers are free, so a wrong one may be like no gold value, or like another question's.
    """
    gold = pairs.gold.label_counts
    pred = {answer: n for answer, n in pairs.system.label_counts.items() if answer != NO_ANSWER}
    if not pred or pattern == "math":
        return
    if pattern != "number":
        _refuse_near_misses(pairs)
    if gold.keys() & pred.keys():
        return
    if not _settings(pairs).gold_extract:
        _refuse_gold_in_full(pairs, pattern)
    has_digits = [any(re.search(r"\d", label) for label in side) for side in (gold, pred)]
    lacks_letters = pattern == "choice" and all(len(label) > 1 for label in gold)
    if has_digits[0] != has_digits[1] or lacks_letters:
        refuse_other_names(pairs, gold, pred, "labels")


def _refuse_near_misses(pairs: Pairs) -> None:
    """Refuse an answer that is its own question's gold but for a separator, a stop or the like."""
    for rows in pairs.frames():
        for side in ("gold", "pred"):
            if rows[side].dtype == pl.List:
                rows = rows.explode(side, empty_as_null=True)
        distinct = rows.select("gold", "pred").drop_nulls().unique(maintain_order=True)
        for gold, answer in distinct.rows():
            if answer != gold and plain_spelling(answer) == plain_spelling(gold):
                _refuse_near_spellings([gold], [answer], pairs.system.side.shown)


def _refuse_gold_in_full(pairs: Pairs, pattern: str) -> None:
    """Refuse gold values such as (A), which hold their answer as the responses do."""
    labels = pl.Series(sorted(pairs.gold.label_counts))
    answers = extractor_of(pattern, "--extract").answers(labels)
    in_full = labels.filter(answers.is_not_null() & (answers != labels))
    if len(in_full):
        raise InputError(
            f"{pairs.gold.side.shown} has values such as {in_full[0][-60:]!r}, which no extracted "
            f"answer equals; pass --gold-extract {pattern!r} to take their answers too"
        )


def _refuse_near_spellings_in_gold(gold: Collection[str], shown: str) -> None:
    first_forms: dict[str, str] = {}
    for label in sorted(label for label in gold if not _has_leading_zero(label)):
        twin = first_forms.setdefault(plain_spelling(label), label)
        if spelling_key(twin) != spelling_key(label):
            raise InputError(
                f"{shown} has {twin!r} and {label!r}; pass --fold spelling if such forms are one "
                "class, or --fold none if they are two"
            )


def _refuse_near_spellings(gold: Collection[str], pred: Collection[str], shown: str) -> None:
    """Refuse a predicted label that is a gold one but for a separator, a stop or the like."""
    foreign = natural_order({*pred} - {*gold})
    if not foreign:
        return
    by_spelling = {plain_spelling(label): label for label in gold}
    # 007 is text, and so 7 is another label, unless a spreadsheet took the zeros of all of them.
    keeps_zeros = any(map(_has_leading_zero, pred)) and any(map(_has_leading_zero, gold))
    for label in foreign:
        twin = by_spelling.get(plain_spelling(label))
        if twin is None or spelling_key(twin) == spelling_key(label):
            continue
        if not (keeps_zeros and (_has_leading_zero(twin) or _has_leading_zero(label))):
            raise InputError(
                f"{shown} has the label {label!r}, and the gold data have {twin!r}; pass "
                "--fold spelling if those are one label, or --fold none if they are two"
            )


def _has_leading_zero(label: str) -> bool:
    return bool(re.match("0[0-9]", label))


def refuse_other_names(
    pairs: Pairs, gold: Mapping[str, int], pred: Mapping[str, int], noun: str
) -> None:
    """Refuse predictions that seem to call the gold's classes by other names.

    `gold` and `pred` say how often each class occurs.
    """
    unknown, unpredicted = pred.keys() - gold.keys(), gold.keys() - pred.keys()
    if not (unknown and unpredicted):
        return
    few_classes = len(gold) <= _FEW_CLASSES
    shortened = few_classes and any(_is_short_for(a, b) for a in unknown for b in unpredicted)
    one_for_one = few_classes and len(unknown) == len(unpredicted)
    replaced = one_for_one and _are_common(unknown, pred) and _are_common(unpredicted, gold)
    replaced = replaced and _fall_together(pairs, unknown, unpredicted)
    none_in_common = len(unknown) == len(pred)
    if not (none_in_common or shortened or replaced):
        return
    flags = [read.side.to_check for read in pairs.sides if read.side.table.columns[1:]]
    check = f"check {' and '.join(flags)}, or " if flags else ""
    raise InputError(
        f"the gold {noun} ({some_of(natural_order(gold))}) and those of {pairs.system.side.shown} "
        f"({some_of(natural_order(pred))}) have {'none' if none_in_common else 'only some'} in "
        f"common; {check}pass --label-names FILE or --map-label FROM=TO if they name the same "
        "classes, or --fold none to compare them as they are"
    )


def _fall_together(pairs: Pairs, predicted: Collection[str], gold: Collection[str]) -> bool:
    """Whether those predictions are mostly made for those gold labels. Lists are not looked at."""
    hits = rows = 0
    for frame in pairs.frames():
        if pl.List in (frame["gold"].dtype, frame["pred"].dtype):
            return True
        labels = frame["gold"].filter(frame["pred"].is_in([*predicted]))
        hits, rows = hits + int(labels.is_in([*gold]).sum()), rows + len(labels)
    return 2 * hits > rows


def _are_common(labels: Collection[str], counts: Mapping[str, int]) -> bool:
    """Whether they recur and make a tenth of all, which a system's stray answers do not."""
    rows = sum(counts[label] for label in labels)
    return rows >= 3 * len(labels) and 10 * rows >= sum(counts.values())


def _is_short_for(first: str, second: str) -> bool:
    """Whether one is the beginning of the other, as pos is of positive."""
    short, long = sorted((first.casefold(), second.casefold()), key=len)
    return len(short) >= 3 and short != long and long.isalpha() and long.startswith(short)


LABEL_SIGNS: tuple[Sign, ...] = (
    _ranked_guesses,
    _lists_written_as_text,
    _sets_written_as_text,
    copy_of_the_gold,
    constant_side,
    _rows_of_counts,
    _other_names_for_the_classes,
)
