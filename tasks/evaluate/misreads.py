"""Signs, in the joined pairs, that a file was misread, whatever its format.

A sign that nearly always is a misread raises InputError. The others are warnings.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from tallygram.errors import InputError, some_of
from tallygram.inputs import names
from tallygram.inputs.formats.conll import ConllTable
from tallygram.inputs.list_cells import are_lists
from tallygram.metrics.classes import natural_order
from tallygram.metrics.spelling import plain_spelling
from tallygram.metrics.tags import IGNORED
from tallygram.report.cells import spelled_out
from tallygram.tasks.evaluate.join import SystemJoin
from tallygram.tasks.evaluate.side import ReadSide

_SAMPLE_ROWS = 2000
# With fewer rows, a side is constant, or has none of the other's labels, by chance.
_ENOUGH_ROWS = 20
_MARKUP = r"</?[A-Za-z|][^<>\n]{0,40}>|&(?:amp|quot|apos|lt|gt|#[0-9]+);|@@ |▁|\[(?:CLS|SEP|PAD)\]"
_NAMED_AS_PREDICTED = r"pred|hat\b|hyp|output|guess|generat|respons|completion|system|model|decod"


@dataclass(frozen=True)
class Sample:
    """The first pairs. `gold` and `pred` are as the metrics will see them."""

    join: SystemJoin
    rows: pl.DataFrame

    @property
    def sides(self) -> tuple[ReadSide, ReadSide]:
        return self.join.evaluation.gold, self.join.system

    def texts(self, role: str) -> pl.Series:
        return spelled_out(self.rows.select(role)).to_series()

    def labels(self, role: str) -> set[str]:
        return _labels(self.rows[role])


Sign = Callable[[Sample], Iterator[str]]


def check_pairs(join: SystemJoin, signs: Sequence[Sign]) -> list[str]:
    """Returns the warnings."""
    gold, system = join.evaluation.gold.rows, join.system.rows
    matches = np.load(join.matches, mmap_mode="r")
    places = np.flatnonzero(matches[: 50 * _SAMPLE_ROWS] >= 0)[:_SAMPLE_ROWS]
    first = gold.row_ranges(int(places.max(initial=0)) + 1)[0]
    places = places[places < first.stop]
    own = [column for column in system.schema if column.startswith("pred")]
    rows = gold.row_range(first, [c for c in gold.schema if c.startswith("gold")])[places]
    sample = Sample(join, rows.hstack(system.take(matches[places], own)).drop_nulls("pred"))
    if sample.rows.is_empty():
        return []
    return [warning for sign in signs for warning in sign(sample)]


def _lists_written_as_text(sample: Sample, may_be_json: bool = False) -> Iterator[str]:
    settings = sample.join.evaluation.settings
    listed = {role: are_lists(sample.texts(role)) for role in ("gold", "pred")}
    for read in () if settings.list_cells else sample.sides:
        if (found := listed[role := read.side.role]).any():
            example = sample.texts(role).filter(found)[0][:60]
            message = (
                f"{read.side.shown} has cells such as {example!r}; "
                "pass --list-cells list if those are lists, or --list-cells text if they are text"
            )
            # A system may be asked to write JSON, but then both sides are so.
            as_asked = may_be_json and all(2 * each.sum() >= len(each) for each in listed.values())
            if 2 * found.sum() >= len(found) and not as_asked:
                raise InputError(message)
            yield message


def _copy_of_the_gold(sample: Sample, shared_words: float = 0.5) -> Iterator[str]:
    """Systems often write their input's columns beside their own."""
    (gold, system), side = sample.sides, sample.join.system.side
    chosen = side.named_column or names.folded(side.value) in names.PRED
    if (
        chosen
        or isinstance(side.table, ConllTable)
        or not sample.texts("gold").equals(sample.texts("pred"))
    ):
        return
    words = _words(sample.texts("gold"))
    same_file = gold.side.table.source.path == side.table.source.path
    used = {
        side.value,
        *side.ids,
        *side.extras.values(),
        *gold.side.extras.values(),
        *names.INDEXES,
    }
    for column in (c for c in side.table.own_columns if c not in used):
        cells = side.table.sample_of(column)
        is_new = not gold.side.table.has_column(column)
        if names.folded(column) in ("id", *names.ID, *names.GOLD) or not (is_new or same_file):
            continue
        own = _words(cells) if _is_text(cells) else set()
        share = shared_words if is_new else 0.5
        alike = len(own & words) > share * len(own)
        named = re.search(_NAMED_AS_PREDICTED, names.folded(column))
        message = (
            f"{system.side.shown}: column {side.value!r} equals the gold values, and {column!r} is "
            "not used; say which holds the predictions with --pred-column"
        )
        if (alike and is_new) or (named and (alike or (not _are_fractions(own) and len(own) > 1))):
            raise InputError(message)
        if (alike or is_new) and not _are_fractions(own):
            yield message


def _no_label_in_common(sample: Sample, is_tags: bool = False) -> Iterator[str]:
    settings = sample.join.evaluation.settings
    neutral = {"O", IGNORED} if is_tags else set()
    if (sample.labels("gold") & sample.labels("pred")) - neutral or getattr(
        settings, "labels", None
    ):
        return
    gold, pred = (_all_labels(read) - neutral for read in sample.sides)
    if gold & pred or not (gold and pred):
        return
    rows = len(sample.sides[0].rows)
    numbered = _are_numbers(gold) != _are_numbers(pred) and (is_tags or rows > 2)
    respelled = {*map(plain_spelling, gold)} & {*map(plain_spelling, pred)} and rows > 2
    if numbered or respelled or (rows >= _ENOUGH_ROWS and len(pred) > 1):
        mend = "--label-names FILE"
        if respelled and not is_tags:
            mend = "--fold spelling (they differ only in form, as 1 and 1.0 do)"
        mend += "" if is_tags else " or --map-label FROM=TO, or declare the classes with --labels"
        flags = [read.side.to_check for read in sample.sides if read.side.table.columns[1:]]
        check = f"check {' and '.join(flags)}, or " if flags else ""
        raise InputError(
            f"the gold labels ({some_of(natural_order(gold))}) and those of "
            f"{sample.sides[1].side.shown} ({some_of(natural_order(pred))}) have none in common; "
            f"{check}pass {mend}"
        )
    if is_tags:
        yield f"the gold tags and those of {sample.sides[1].side.shown} have none in common"


def _constant_side(sample: Sample) -> Iterator[str]:
    for read in sample.sides:
        side = read.side
        labels = sample.labels(side.role)
        if labels == {"_"} and side.named_column is None and _all_labels(read) == labels:
            raise InputError(
                f"{side.shown}: column {side.value!r} holds only _, which stands for no value; "
                f"choose with --{side.role}-column"
            )
        if len(labels) == 1 and len(read.rows) >= _ENOUGH_ROWS and _all_labels(read) == labels:
            yield f"{side.shown} has only {labels.pop()[:60]!r}; check {side.to_check}"


def _padded_rows(sample: Sample) -> Iterator[str]:
    if IGNORED in sample.labels("gold") and IGNORED not in sample.labels("pred"):
        yield (
            f"the gold label {IGNORED} is how PyTorch marks a row to ignore, and here it is a "
            "class; remove those rows"
        )


def _sets_written_as_text(sample: Sample) -> Iterator[str]:
    labels = sample.labels("gold") | sample.labels("pred")
    for label in natural_order(label for label in labels if re.search("[|;,]", label)):
        parts = [part.strip() for part in re.split("[|;,]", label)]
        reordered = label[len(parts[0])].join(parts[::-1]) in labels - {label}
        if reordered or labels.issuperset(parts):
            yield f"{label!r} is one label here; if it is several, write each row's as a list"
            return


def _sentences_out_of_order(sample: Sample) -> Iterator[str]:
    by_position = not (sample.sides[1].side.ids or sample.join.evaluation.settings.pair_by_row)
    if by_position and {"gold_tokens", "pred_tokens"} <= {*sample.rows.columns}:
        gold, pred = sample.texts("gold_tokens"), sample.texts("pred_tokens")
        differing = gold != pred
        for place in (differing & pred.is_in(gold.filter(differing).implode())).arg_true():
            raise InputError(
                f"{sample.sides[1].side.shown} has the sentence {pred[place][:60]!r} in another "
                "place than the gold file; put them in the same order, or pass --pair-by-row"
            )
    yield from ()


def _token_on_each_row(sample: Sample) -> Iterator[str]:
    alone = (sample.rows["gold"].list.len() == 1).all()
    spanned = alone and any(re.match("[IEML]-", tag) for tag in sample.labels("gold"))
    if spanned and getattr(sample.join.evaluation.settings, "scheme", None) is None:
        raise InputError(
            f"{sample.sides[0].side.shown} has one tag in each row, so no span could go on; give "
            "each sentence's tags as one list, or pass --scheme none to score tokens alone"
        )
    yield from ()


def _markup(sample: Sample) -> Iterator[str]:
    stripped = getattr(sample.join.evaluation.settings, "strip_markup", False)
    for read in () if stripped else sample.sides:
        texts = sample.texts(read.side.role).str.replace_all("(?i)<unk>", "")
        marks = texts.str.extract(_MARKUP, 0).drop_nulls()
        if 4 * len(marks) > len(texts):
            column = f", column {read.side.value!r}," if read.side.table.columns[1:] else ""
            yield (
                f"{read.side.shown}{column} holds markup such as {marks[0]!r}, which is scored "
                "as text; --strip-markup removes it"
            )


def _references_on_one_line(sample: Sample) -> Iterator[str]:
    tabbed = sample.texts("gold").str.contains(r"\S\t+\S")
    if 2 * tabbed.sum() >= len(tabbed):
        yield (
            f"{sample.sides[0].side.shown} has tabs inside its texts; if they separate several "
            "references, pass --reference-separator tab"
        )


_COMMON = (_lists_written_as_text, _copy_of_the_gold, _constant_side)
LABEL_SIGNS: tuple[Sign, ...] = (*_COMMON, _no_label_in_common, _padded_rows, _sets_written_as_text)
TAG_SIGNS: tuple[Sign, ...] = (
    *_COMMON,
    partial(_no_label_in_common, is_tags=True),
    _sentences_out_of_order,
    _token_on_each_row,
)
TEXT_SIGNS: tuple[Sign, ...] = (
    partial(_lists_written_as_text, may_be_json=True),
    partial(_copy_of_the_gold, shared_words=0.2),
    *(_constant_side, _markup, _references_on_one_line),
)


def _labels(values: pl.Series) -> set[str]:
    return {*(values.explode() if values.dtype == pl.List else values).drop_nulls().unique()}


def _all_labels(read: ReadSide) -> set[str]:
    frames = read.rows.frames([read.side.role])
    return set().union(*(_labels(frame.to_series()) for frame in frames))


def _is_text(cells: pl.Series) -> bool:
    kind = cells.dtype.inner if isinstance(cells.dtype, pl.List) else cells.dtype
    return not kind.is_nested() and kind not in (pl.Binary, pl.Duration)


def _words(cells: pl.Series) -> set[str]:
    flat = (cells.explode() if cells.dtype == pl.List else cells).cast(pl.String)
    return _labels(flat.str.to_lowercase().str.replace(r"\.0$", "").str.extract_all(r"\S+"))


def _are_numbers(labels: set[str]) -> bool:
    return all(re.fullmatch(r"-?[0-9.]+", label) for label in labels)


def _are_fractions(words: set[str]) -> bool:
    """Such as probabilities."""
    return bool(words) and _are_numbers(words) and any("." in word for word in words)
