"""Reading labels: lines of them, indicator rows, numbered classes, and their probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.class_probabilities import KEY_COLUMN
from tallygram.evaluation.metrics.spelling import plain_spelling
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.sides.formats import first_lines_of
from tallygram.evaluation.sides.label_misreads import LABEL_SIGNS
from tallygram.evaluation.sides.matrix import Matrix, refuse_unflagged_matrix
from tallygram.evaluation.sides.probability_column import (
    ProbabilityColumn,
    are_distributions,
    distribution_problem,
    probability_column,
)
from tallygram.evaluation.sides.reader import SideReader, class_names
from tallygram.evaluation.sides.samples import holds_single_values, lists_samples
from tallygram.evaluation.sides.settle_labels import settle_labels
from tallygram.evaluation.sides.side import COUNT, ReadSide, Side
from tallygram.inputs import names
from tallygram.inputs.columns import named_column
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.sources import Source
from tallygram.store.table_files import save_parquet

# In scratch space: the classes of --label-names, by number. Its file may be a pipe, read only once.
CLASS_ORDER = "class-order.parquet"

_ON, _OFF = ["1", "1.0", "1.", "true"], ["0", "0.0", "0.", "false"]
_HEADERS = {"label", "labels", "gold", "pred", "prediction", "predictions", "y_true", "y_pred"}


class LabelReader(SideReader[LabelSettings]):
    usual_columns = names.LABEL
    signs = LABEL_SIGNS

    def open(self, source: Source, role: str, otherwise: type[Table]) -> Table:
        if self.settings.input_format == "matrix":
            return Matrix(source, self.settings)
        table = super().open(source, role, otherwise)
        if role != "slices":
            refuse_unflagged_matrix(table)
        return table

    def settle_ids(self, sides: Sequence[Side]) -> None:
        if not self.settings.has_counts:
            super().settle_ids(sides)
            return
        for side in sides:
            column = named_column(side.table, self.settings.count_column or COUNT, "--count-column")
            if column == side.value:
                raise InputError(
                    f"{side.shown}: {column!r} cannot hold both counts and labels; choose the "
                    f"labels with --{side.role}-column"
                )
            side.ids, side.extras[COUNT] = [], column

    def settle_formats(self, sides: Sequence[Side]) -> None:
        super().settle_formats(sides)
        _settle_label_lines(sides)
        self._find_probabilities(sides)

    def value_column(self, side: Side) -> str | None:
        """The column of probabilities, if the predictions are to be taken from them."""
        found = self._probabilities.get((side.role, side.name))
        if not found or side.role != "pred":
            return None
        if side.named_column:
            return found.extras["prob"] if side.named_column == found.name else None
        # Beside the gold values, a column such as `label` holds those.
        usual = [*names.PRED, *([*names.LABEL, *names.ANSWER] if self.settings.pred else [])]
        others = {*side.table.columns} - {*found.extras.values()}
        own = {names.folded(column.rpartition(".")[2]) for column in others}
        return None if own & {*map(names.folded, usual)} else found.extras["prob"]

    def settle_values(self, sides: Sequence[Side]) -> None:
        self._names, settings = class_names(self.settings, self.scratch), self.settings
        unsampled = [side for side in sides if not lists_samples(settings, sides[0], side)]
        self._settle_indicators([side for side in unsampled if not self._is_ranked(side)])
        has_reading = settings.top_k or settings.list_cells == "set" or settings.label_separator
        self._lists_may_be_samples = not has_reading and holds_single_values(sides[0])
        if self._names:
            listed = [self._names[number] for number in self._named_numbers()]
            save_parquet(pl.DataFrame({"label": listed}), self.scratch / CLASS_ORDER)

        def named(label: str) -> str:
            return self._names.get(label, label)

        # Indicator rows have a place for a class that never occurs, too.
        labels = settings.labels or sides[0].indicators
        self.settings = replace(
            settings,
            labels=tuple(map(named, labels)) if labels else None,
            positive=settings.positive and named(settings.positive),
            map_label=tuple((named(old), named(new)) for old, new in settings.map_label),
            prob_classes=self._settle_probabilities(sides),
        )

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        if self._is_most_probable(side):
            classes = self.settings.prob_classes or ()
            found = self._probabilities[side.role, side.name]
            matrix, blank = found.read(table, batch, classes, self._names)
            return pl.Series(classes).gather(matrix.argmax(axis=1)).set(blank, None)
        values = super().values(side, table, batch)
        if side.role == "pred" and values.dtype == pl.List and self._lists_may_be_samples:
            _refuse_samples_as_sets(side, table, batch["line"], values)
        if self.settings.label_separator and values.dtype == pl.String:
            values = values.str.split(self.settings.label_separator)
            values = values.list.eval(pl.element().str.strip_chars())
        if side.indicators:
            values = _labels_switched_on(side.indicators, table, batch["line"], values)
        if self._names and values.dtype == pl.String:
            return values.str.strip_chars().replace(self._names)
        return values.list.eval(pl.element().replace(self._names)) if self._names else values

    def with_extra(
        self, side: Side, table: Table, batch: pl.DataFrame, name: str
    ) -> pl.DataFrame | None:
        if name == COUNT:
            return batch
        found = self._probabilities.get((side.role, side.name))
        if not found or name not in found.extras:
            return None
        if name != "prob":
            return batch
        classes = self.settings.prob_classes or ()
        matrix, _ = found.read(table, batch, classes, self._names)
        # A row without a prediction needs no probabilities.
        wrong = pl.Series(~are_distributions(matrix)) & batch[side.role].is_not_null()
        lists = pl.Series(np.nan_to_num(matrix).clip(0, 1)).arr.to_list()
        spent = {k: pl.lit(None, pl.Boolean) for k in found.extras if k.startswith(KEY_COLUMN)}
        return table.without(
            batch.with_columns(prob=lists, **spent),
            wrong,
            "bad probabilities",
            lambda row: f"{found.name!r} {distribution_problem(matrix[row], classes)}",
        )

    def settle_rows(self, sides: Sequence[ReadSide]) -> list[ReadSide]:
        self.settings, sides = settle_labels(self.settings, sides, self.scratch)
        if self._places_are_guessed:
            for read in sides[1:]:
                _refuse_misplaced_classes(read, self.settings.prob_classes or ())
        return sides

    def _named_numbers(self) -> tuple[str, ...]:
        """The numbers of --label-names in rising order, one for each name."""
        listed = pl.DataFrame({"number": [*self._names], "label": [*self._names.values()]})
        listed = listed.sort(pl.col("number").cast(pl.Float64, strict=False), maintain_order=True)
        return tuple(listed.unique("label", keep="first", maintain_order=True)["number"])

    def _find_probabilities(self, sides: Sequence[Side]) -> None:
        """The columns with a probability for every class, sought first beside the predictions."""
        systems = [side for side in sides if side.role == "pred"]
        if not self.settings.prob_column and all(map(_is_probability_array, systems)):
            self.settings = replace(self.settings, prob_column="pred")
        self._probabilities: dict[tuple[str, str], ProbabilityColumn] = {}
        name = self.settings.prob_column
        if not name:
            return
        in_systems = any(side.table.has_column(name) for side in systems)
        for holders in [systems] if in_systems else [systems, sides[:1]]:
            found = [probability_column(side.table, name) for side in holders]
            if not any(found):
                continue
            for side, column in zip(holders, found, strict=True):
                if column is None:
                    raise InputError(
                        f"{side.shown} has no probability for every class in {name!r}, as another "
                        "system has; give them all alike, or evaluate them apart"
                    )
                self._probabilities[side.role, side.name] = column
            return
        # Reported now, or a mistyped name would show as a lack of predictions.
        if not sides[0].table.has_column(name):
            named_column(systems[0].table, name, "--prob-column")

    def _settle_probabilities(self, sides: Sequence[Side]) -> tuple[str, ...] | None:
        """Give the sides their columns of probabilities, and return the class of each place."""
        settings, columns = self.settings, self._probabilities.values()
        self._places_are_guessed = not settings.prob_classes and any(not c.keys for c in columns)
        if not columns:
            if settings.prob_classes or (settings.top_k and settings.prob_column):
                raise InputError(
                    f"{'--prob-classes' if settings.prob_classes else '--top-k'} needs a "
                    "--prob-column with a list or mapping that has a probability for every class"
                )
            return None
        keys = [self._names.get(key, key) for column in columns for key in column.keys]
        given, flag = settings.prob_classes, "--prob-classes"
        widths = [column.width for column in columns if not column.keys]
        if widths and not given:
            given, flag = settings.labels, "--labels"
            if not given and self._names:
                given, flag = self._named_numbers(), "--label-names"
            if not given:
                given, flag = tuple(map(str, range(widths[0]))), "the first system"
        classes = tuple(self._names.get(c, c) for c in given) if given else (*dict.fromkeys(keys),)
        for side in sides:
            found = self._probabilities.get((side.role, side.name))
            if not found:
                continue
            unplaced = {self._names.get(key, key) for key in found.keys} - {*classes}
            if unplaced or not (found.keys or found.width == len(classes)):
                has = f"the key {min(unplaced)!r}" if unplaced else f"{found.width:,} places"
                raise InputError(
                    f"{side.shown}: {found.name!r} has {has}, but {flag} has the {len(classes):,} "
                    f"classes {some_of(classes)}; name each place, in order, with --prob-classes"
                )
            side.extras |= found.extras
            if self._is_most_probable(side):
                side.table.notes[f"the most probable class of {found.name!r}"] = None
                # The user chose it, so that it is not suspected of being a copy of the gold.
                side.named_column = found.name
        return classes

    def _is_most_probable(self, side: Side) -> bool:
        found = self._probabilities.get((side.role, side.name))
        return found is not None and side.role == "pred" and side.value == found.extras["prob"]

    def _is_ranked(self, side: Side) -> bool:
        """Whether the side holds probabilities or ranked guesses, and so no indicator rows."""
        if self._is_most_probable(side):
            return True
        if side.role != "pred" or not self.settings.top_k:
            return False
        sample = side.table.sample_of(side.value).to_frame("value")
        if (_indicator_width(super().values(side, side.table, sample)) or 0) > 2:
            raise InputError(
                f"{side.shown} has rows of 0s and 1s, which rank nothing; leave out --top-k"
            )
        return True

    def _settle_indicators(self, sides: Sequence[Side]) -> None:
        """Find the sides of indicator rows: a 0 or 1 for each label, as scikit-learn takes."""
        samples = [
            SideReader.values(self, s, s.table, s.table.sample_of(s.value).to_frame("value"))
            for s in sides
        ]
        widths = [_indicator_width(sample) for sample in samples]
        # The labels 0 and 1 on every row make a set too, and nothing else of that shape does.
        shaped = (rows for rows, width in zip(samples, widths, strict=True) if width)
        if all((rows.list.join("") == "01").all() for rows in shaped):
            return
        found = sorted({width for width in widths if width})
        if len(found) > 1:
            raise InputError(
                f"the sides are rows of 0s and 1s, but of {found[0]} and {found[1]} places; "
                "give each a place for every label"
            )
        declared = self.settings.labels or ()
        places = list(declared if len(declared) == found[0] else map(str, range(found[0])))
        for side, width in zip(sides, widths, strict=True):
            side.indicators = places if width else None


def _refuse_samples_as_sets(side: Side, table: Table, lines: pl.Series, lists: pl.Series) -> None:
    """Refuse a list that repeats a label, as samples do. In an indicator row, only 0 may recur."""
    counted = pl.element().is_in(_ON) if side.indicators else pl.element().is_not_null()
    labels = lists.list.eval(pl.element().filter(counted))
    repeating = lines.filter(labels.list.n_unique() < labels.list.len())
    if len(repeating):
        raise table.fault(
            repeating[0],
            "the gold has one label, and the predicted list repeats a value; pass --list-cells "
            "samples if such lists are a question's samples, or --list-cells set if they are sets",
        )


def _refuse_misplaced_classes(read: ReadSide, classes: Sequence[str]) -> None:
    """Refuse lists whose largest probability is often not at the predicted class's place."""
    if "prob" not in read.columns or read.rows.schema["pred"] == pl.List:
        return
    places = {plain_spelling(label): place for place, label in enumerate(classes)}
    place_of = {label: places.get(plain_spelling(label)) for label in read.label_counts}
    place = pl.col("pred").cast(pl.String).replace_strict(place_of, return_dtype=pl.Int64)
    below_top = pl.col("prob").list.get(place) < pl.col("prob").list.max()
    frames = read.rows.frames(["pred", "prob"])
    others = sum(rows.drop_nulls().select(below_top.sum()).item() for rows in frames)
    if 10 * others > len(read.rows):
        raise InputError(
            f"{read.side.shown}: in {others:,} of {len(read.rows):,} rows the prediction is not "
            f"the most probable class, if the places are {some_of(classes)}; name them in order "
            "with --prob-classes"
        )


def _is_probability_array(side: Side) -> bool:
    """An array from Python with two axes, as `predict_proba` returns."""
    frame = side.table.source.frame
    kind = None if frame is None else frame.schema.get("pred")
    if side.named_column or not (isinstance(kind, pl.Array) and kind.inner.is_float()):
        return False
    return not np.isin(side.table.sample_of("pred").to_numpy(), (0, 1)).all()


def _settle_label_lines(sides: Sequence[Side]) -> None:
    """Refuse lines of labels that hide a header, a comment or further columns."""
    for side in sides:
        if not isinstance(side.table, PlainText):
            continue
        for table in side.tables:
            table.drops_trailing_blanks = True  # type: ignore[attr-defined]
        if side.table.reading.input_format:
            continue
        first, *others = lines = first_lines_of(side) or [""]
        if names.folded(first) in _HEADERS and first not in others:
            raise InputError(
                f"{side.shown}: the first line, {first!r}, looks like a header; pass "
                "--input-format csv if it is, or --input-format text if it is a label"
            )
        if first.startswith("# ") and not any(line.startswith("#") for line in others):
            raise InputError(
                f"{side.shown}: the first line, {first!r}, looks like a comment; remove it, or "
                f"pass --{side.role}-format text if it is a label"
            )
        if all("\t" in line.strip() for line in lines):
            raise InputError(
                f"{side.shown}: each line has several columns; pass --{side.role}-format tsv (with "
                f"--no-header if it has none), or --{side.role}-format text if a line is one label"
            )


def _indicator_width(rows: pl.Series) -> int | None:
    if rows.dtype != pl.List or rows.drop_nulls().list.len().n_unique() != 1:
        return None
    cells = rows.drop_nulls().explode()
    width = len(rows.drop_nulls()[0])
    return width if width > 1 and cells.is_in(_ON + _OFF).fill_null(False).all() else None


def _labels_switched_on(
    labels: list[str], table: Table, lines: pl.Series, rows: pl.Series
) -> pl.Series:
    rows = rows if rows.dtype == pl.List else rows.reshape((-1, 1)).arr.to_list()
    binary = rows.list.eval(pl.element().is_in(_ON + _OFF).fill_null(False)).list.all()
    bad = lines.filter(~binary | (rows.list.len() != len(labels)))
    if len(bad):
        problem = f"the first rows are {len(labels)} 0s and 1s, one for each label, and this is not"
        raise table.fault(bad[0], f"{problem}; mend it")
    places = pl.int_range(pl.len()).filter(pl.element().is_in(_ON))
    return rows.list.eval(places.replace_strict(range(len(labels)), labels, return_dtype=pl.String))
