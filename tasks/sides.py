"""Deciding which columns of the gold and prediction files hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tallygram.config.evaluation import EvalSettings
from tallygram.config.values import Input
from tallygram.errors import InputError, some_of
from tallygram.metrics.evaluator import Evaluator
from tallygram.metrics.units import slice_column
from tallygram.text import names
from tallygram.text.columns import named_column, no_usual_column, usual_column
from tallygram.text.formats import open_table
from tallygram.text.formats.conll import ConllTable
from tallygram.text.formats.delimited import CsvTable
from tallygram.text.formats.grid import Grid
from tallygram.text.formats.plain import KaldiText, PlainText
from tallygram.text.formats.table import Table
from tallygram.text.sources import find_sources, fresh_sources

_VALUE_COLUMNS = {"gold": names.GOLD, "pred": names.PRED}


@dataclass
class Side:
    """One gold file or one system's predictions, which may be a folder of parts."""

    role: str  # gold, pred or slices
    name: str  # of the system, or of the gold file
    tables: list[Table]
    ids: list[str] = field(default_factory=list)  # none where rows pair by position
    value: str = ""
    extras: dict[str, str] = field(default_factory=dict)  # further columns, by our name for them

    records: int = 0  # of a side without ids, once it is read; the skipped ones too

    @property
    def table(self) -> Table:
        return self.tables[0]

    @property
    def shown(self) -> str:
        more = f" and {len(self.tables) - 1} more" if len(self.tables) > 1 else ""
        return self.table.source.name + more

    def choice(self) -> str:
        if isinstance(self.table, PlainText):
            return f"{self.shown}, by line"
        pairing = f"id {' + '.join(map(repr, self.ids))}" if self.ids else "position"
        return f"{self.shown}, column {self.value!r}, by {pairing}" + "".join(
            f"; {note}" for note in self.table.notes
        )


def plan_sides(
    settings: EvalSettings, evaluator: Evaluator, scratch: Path
) -> tuple[list[Side], list[Side], list[Side]]:
    """The gold sides, the systems, and the table of slices if there is one."""

    def side(role: str, name: str | None, item: Input) -> Side:
        sources = find_sources([item], scratch)
        if role == "pred" or (role == "gold" and not settings.pred):
            sources = fresh_sources(sources, settings.newest, settings.max_age)
        otherwise = _unmarked_format(role, settings, evaluator)
        tables = [open_table(source, settings, otherwise) for source in sources]
        tables = [table for table in tables if table.columns]
        if not tables:
            raise InputError(f"{sources[0].name} is empty; give a file with a row for each example")
        return Side(
            role, name or item.label or item.path.name.partition(".")[0] or "system", tables
        )

    golds = [side("gold", None, item) for item in settings.gold]
    systems = [side("pred", *named) for named in settings.pred or [(None, settings.gold[0])]]
    if len({system.name for system in systems}) < len(systems):
        raise InputError("two prediction files have the same name; give each as --pred NAME=FILE")
    sides = [*golds, *systems]
    if evaluator.kind != "tags" and not settings.input_format:
        _look_at_plain_files(sides, evaluator.kind)
    for each in sides:
        each.ids = _id_columns(each.table, settings)
    for each in sides:
        if evaluator.kind == "tags":
            _choose_tag_columns(each, settings, shares_file=_one_file(sides))
        each.value = each.value or _value_column(each, settings, evaluator)
    _settle_pairing(sides, settings)
    for system in systems:
        _refuse_one_column_twice(golds[0], system, bool(settings.pred))

    slices = (
        [_slices(side("slices", None, settings.slices), golds[0], settings)]
        if settings.slices
        else []
    )
    extras = {
        slice_column(by): ("gold", by, "--by")
        for by in settings.by
        if not (slices and _has(slices, by))
    }
    for name, (role, column) in evaluator.number_columns().items():
        extras[name] = role, column, f"--{name}-column"
    for name, (role, column, flag) in extras.items():
        first, second = (golds[:1], systems) if role == "gold" else (systems, golds[:1])
        holders = second if _has(second, column) and not _has(first, column) else first
        for holder in holders:
            holder.extras[name] = named_column(holder.table, column, flag)
    return golds, systems, slices


def _unmarked_format(role: str, settings: EvalSettings, evaluator: Evaluator) -> type[Table]:
    """That of a file whose name and content imply none."""
    if role == "slices":
        return CsvTable
    named = settings.id or getattr(settings, f"{role}_column") or not settings.pred
    return ConllTable if evaluator.kind == "tags" else CsvTable if named else PlainText


def _slices(side: Side, gold: Side, settings: EvalSettings) -> Side:
    """It pairs with the gold data by id where both have one, and otherwise by position."""
    table = side.table
    asked = [by for by in settings.by if table.has_column(by)] or settings.by
    side.extras = {slice_column(by): named_column(table, by, "--by") for by in asked}
    side.value = next(iter(side.extras.values()))
    for ids in (gold.ids, ["id"]) if gold.ids else ():
        if all(map(table.has_column, ids)):
            side.ids = [named_column(table, name, "--id") for name in ids]
            break
    if table.has_column("id") and not (gold.ids or gold.table.positional or settings.pair_by_row):
        raise no_usual_column(gold.table, f"the id in {side.shown} (or pass --pair-by-row)", "--id")
    return side


def _look_at_plain_files(sides: list[Side], kind: str) -> None:
    """Plain text may hide ids or a header, which would be scored as words or as a label."""
    plain = [(side, side.table) for side in sides if isinstance(side.table, PlainText)]
    ids = [table.leading_ids() for _, table in plain]
    # Ids are of use only if the other sides can have them too.
    tables = [side.table for side in sides if not isinstance(side.table, PlainText)]
    if all(ids) and all(len(table.columns) > 1 for table in tables):
        for (side, table), own in zip(plain, ids, strict=True):
            if not all(re.search("[A-Za-z_]", id) for id in own):
                raise InputError(
                    f"{side.shown}: each line begins with a different number; pass --input-format "
                    "kaldi if those are ids, or --input-format text if they belong to the text"
                )
            side.tables = [KaldiText(each.source, table.reading) for each in side.tables]
    elif kind == "labels":
        for side, table in plain:
            table.drops_trailing_blanks = True
            first, *others = table.first_lines() or [""]
            if (
                names.folded(first) in ("label", "labels", "gold", "pred", "prediction")
                and first not in others
            ):
                raise InputError(
                    f"{side.shown}: the first line, {first!r}, looks like a header; pass "
                    "--input-format csv if it is, or --input-format text if it is a label"
                )


def _id_columns(table: Table, settings: EvalSettings) -> list[str]:
    if isinstance(table, KaldiText) or table.columns == ["id", "value"]:
        return ["id"]  # these formats have no names of their own
    if settings.id:
        parts = [
            part
            for name in settings.id
            for part in ([name] if name in table.columns else name.split(","))
        ]
        return [named_column(table, name.strip(), "--id") for name in parts]
    if isinstance(table, Grid) and not table.header.given and len(table.columns) == 2:
        return table.columns[:1]
    found = usual_column(table, ["id"], "the id", "--id")
    return [found] if found else []


def _settle_pairing(sides: list[Side], settings: EvalSettings) -> None:
    """Pair by id where every side has one, and by position only where nothing else is possible."""
    bare = [s for s in sides if s.table.positional or s.table.columns == [s.value]]
    if settings.pair_by_row or bare:
        for side in sides:
            side.ids = []
    elif not _one_file(sides):
        for side in sides:
            if not side.ids:
                found = usual_column(side.table, names.ID, "the id", "--id")
                if found is None:
                    raise no_usual_column(side.table, "the id (or pass --pair-by-row)", "--id")
                side.ids = [found]
        called = {names.folded(side.ids[0]).rpartition(".")[2] for side in sides}
        if len(called - {"id", "1"}) > 1:
            raise InputError(
                f"the files' id columns differ in name ({some_of(sorted(called))}), so they may "
                "not be the same ids; name them alike, or pass --pair-by-row"
            )


def _one_file(sides: Sequence[Side]) -> bool:
    return len({side.table.source.path for side in sides}) == 1


def _choose_tag_columns(side: Side, settings: EvalSettings, shares_file: bool) -> None:
    """A CoNLL file ends in its tags: the gold ones and then the predicted, if it holds both."""
    table = side.table
    if isinstance(table, ConllTable):
        both = shares_file and (not settings.pred or table.width > 2)
        if both and table.width < 2:
            raise InputError(f"{side.shown} has one column; give the predictions with --pred")
        if not both:
            table.refuse_sentence_lines()
        elif table.width == 2 and not (settings.gold_column or settings.pred_column):
            raise InputError(
                f"{side.shown} has two columns; give the predictions with --pred or, if it holds "
                "no tokens, pass --gold-column 1 --pred-column 2"
            )
        if getattr(settings, f"{side.role}_column") is None:
            side.value = table.tag_column(from_end=2 if both and side.role == "gold" else 1)
        tokens = table.token_column(tag_columns=1 + both)
    else:
        tokens = next((name for name in ("tokens", "words") if name in table.columns), None)
    if tokens:
        side.extras[f"{side.role}_tokens"] = tokens


def _value_column(side: Side, settings: EvalSettings, evaluator: Evaluator) -> str:
    table, flag = side.table, f"--{side.role}-column"
    what = "the gold values" if side.role == "gold" else "the predictions"
    if isinstance(table, KaldiText):
        return "text"
    if (named := getattr(settings, f"{side.role}_column")) is not None:
        return named_column(table, named, flag)
    if isinstance(table, PlainText):
        return "text"
    for usual in (_VALUE_COLUMNS[side.role], evaluator.usual_columns):
        if found := usual_column(table, usual, what, flag):
            return found
    others = [c for c in table.columns if c not in side.ids and c.casefold() not in names.ID]
    # An id column proves that the first row is a header.
    if len(others) == 1 and (len(table.columns) > 1 or table.has_certain_header):
        return others[0]
    raise no_usual_column(table, what, flag)


def _refuse_one_column_twice(gold: Side, system: Side, named_twice: bool) -> None:
    same = gold.table.source.path == system.table.source.path and gold.value == system.value
    if same and not named_twice:
        raise no_usual_column(system.table, "the predictions", "--pred-column")


def _has(sides: Sequence[Side], column: str) -> bool:
    return all(side.table.has_column(column) for side in sides)
