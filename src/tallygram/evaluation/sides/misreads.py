"""Signs, in the joined pairs, that a file was misread, whatever its kind and format.

A sign looks at every row. It raises InputError where the figures could be wrong, and returns
warnings where they are right but surprising.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.join import SystemJoin
from tallygram.evaluation.sides.side import ReadSide, flattened
from tallygram.inputs import names
from tallygram.inputs.formats.conll import ConllTable
from tallygram.inputs.list_cells import are_lists
from tallygram.runs.cells import spelled_out

_BATCH_ROWS = 1 << 15
# With fewer rows, a side that is constant is no surprise.
_SURPRISING_ROWS = 20
_NAMED_AS_PREDICTED = r"pred|hat\b|hyp|output|guess|generat|respons|completion|system|model|decod"


@dataclass(frozen=True)
class Pairs:
    """The gold rows and one system's predictions, as the metrics will see them."""

    join: SystemJoin

    @property
    def settings(self) -> EvalSettings:
        return self.join.evaluation.settings

    @property
    def gold(self) -> ReadSide:
        return self.join.evaluation.gold

    @property
    def system(self) -> ReadSide:
        return self.join.system

    @property
    def sides(self) -> tuple[ReadSide, ReadSide]:
        return self.gold, self.system

    def frames(self) -> Iterator[pl.DataFrame]:
        """All pairs that have a prediction, in batches of `gold`, `pred` and their tokens."""
        matches = np.load(self.join.matches, mmap_mode="r")
        gold_columns = [name for name in self.gold.columns if name.startswith("gold")]
        pred_columns = [name for name in self.system.columns if name.startswith("pred")]
        for rows in self.gold.rows.row_ranges(_BATCH_ROWS):
            predicted = self.system.rows.take(matches[rows.start : rows.stop], pred_columns)
            frame = self.gold.rows.row_range(rows, gold_columns).hstack(predicted)
            if frame["pred"].count():
                yield frame.drop_nulls("pred")


Sign = Callable[[Pairs], Iterable[str] | None]


def check_pairs(join: SystemJoin, signs: Sequence[Sign]) -> list[str]:
    """Run the signs, and return their warnings."""
    pairs = Pairs(join)
    return [warning for sign in signs for warning in sign(pairs) or ()]


def as_texts(values: pl.Series) -> pl.Series:
    if values.dtype == pl.List(pl.String) and (values.list.len() == 1).all(ignore_nulls=False):
        return values.explode().fill_null("")  # joining would copy every text
    return spelled_out(values.to_frame()).to_series()


def may_be_lists(read: ReadSide, example: str) -> InputError:
    return InputError(
        f"{read.side.shown} has cells such as {example[:60]!r}; "
        "pass --list-cells list if those are lists, or --list-cells text if they are text"
    )


def lists_written_as_text(pairs: Pairs) -> None:
    """Refuse texts such as ['a', 'b'], which is how pandas writes a list in a CSV file."""
    if pairs.settings.list_cells:
        return
    for read in pairs.sides:
        found = pl.concat(texts.filter(are_lists(texts)) for texts in map(as_texts, read.values()))
        # One reference that lists texts is several references. A system may write a list unasked.
        quoted = found.filter(found.str.contains("['\"]"))
        if read.side.role == "gold" and len(quoted):
            raise may_be_lists(read, quoted[0])
        if 10 * len(found) >= len(read.rows):
            raise may_be_lists(read, found[0])


def copy_of_the_gold(pairs: Pairs, shared_words: float = 0.5) -> None:
    """Refuse predictions that equal the gold, where another column could hold the real ones.

    Systems often write their input's columns beside their own.
    """
    gold, side = pairs.gold.side, pairs.system.side
    chosen = side.named_column or names.folded(side.value) in names.PRED
    if chosen or isinstance(side.table, ConllTable):
        return
    if not all(as_texts(rows["gold"]).equals(as_texts(rows["pred"])) for rows in pairs.frames()):
        return
    words = _words(as_texts(next(pairs.gold.values())))
    same_file = gold.table.source.path == side.table.source.path
    used = {side.value, *side.ids, *side.extras.values(), *gold.extras.values(), *names.INDEXES}
    for column in side.table.own_columns:
        is_new = not gold.table.has_column(column)
        is_known = column in used or names.folded(column) in ("id", *names.ID, *names.GOLD)
        if is_known or not (is_new or same_file):
            continue
        cells = side.table.sample_of(column)
        own = _words(cells) if _is_text(cells) else set()
        alike = len(own & words) > (shared_words if is_new else 0.5) * len(own)
        named = re.search(_NAMED_AS_PREDICTED, names.folded(column))
        if alike or ((is_new or (named and len(own) > 1)) and not _are_fractions(own)):
            raise InputError(
                f"{side.shown}: column {side.value!r} equals the gold values, and {column!r} is "
                "not used; say which holds the predictions with --pred-column"
            )


def constant_side(pairs: Pairs) -> list[str]:
    warnings = []
    for read in pairs.sides:
        side, value = read.side, _only_value(read)
        if value == "_" and side.named_column is None:
            raise InputError(
                f"{side.shown}: column {side.value!r} holds only _, which stands for no value; "
                f"choose with --{side.role}-column"
            )
        if value is not None and len(read.rows) >= _SURPRISING_ROWS:
            warnings.append(f"{side.shown} has only {value[:60]!r}; check {side.to_check}")
    return warnings


def are_numbers(labels: Iterable[str]) -> bool:
    return all(re.fullmatch(r"-?[0-9.]+", label) for label in labels)


def _only_value(read: ReadSide) -> str | None:
    found: set[str] = set()
    for flat in map(flattened, read.values()):
        if len(flat) and not (flat == flat.first()).all():
            return None
        found.update(flat[:1])
    return found.pop() if len(found) == 1 else None


def _is_text(cells: pl.Series) -> bool:
    kind = cells.dtype.inner if isinstance(cells.dtype, pl.List) else cells.dtype
    return not kind.is_nested() and kind not in (pl.Binary, pl.Duration)


def _words(cells: pl.Series) -> set[str]:
    flat = flattened(cells).cast(pl.String)
    words = flat.str.to_lowercase().str.replace(r"\.0$", "").str.extract_all(r"\S+")
    return set(words.explode().drop_nulls().unique())


def _are_fractions(words: set[str]) -> bool:
    """Whether they are numbers such as probabilities."""
    return bool(words) and are_numbers(words) and any("." in word for word in words)


TEXT_SIGNS: tuple[Sign, ...] = (
    lists_written_as_text,
    partial(copy_of_the_gold, shared_words=0.2),
    constant_side,
)
