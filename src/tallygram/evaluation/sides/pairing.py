"""Deciding how the sides' rows pair. Ids are never thrown away to pair rows by position."""

import re
from collections.abc import Sequence

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.side import Side
from tallygram.inputs import names
from tallygram.inputs.columns import named_column, no_usual_column, scalars, tidied, usual_column
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.transcripts import Transcripts

Keyed = Sequence[tuple[Side, pl.Series]]


def id_columns(table: Table, settings: EvalSettings) -> list[str]:
    """Find the id's columns: those that the user or the format names, or else `id`."""
    if isinstance(table, Transcripts) or table.own_columns == ["id", "value"]:
        return ["id"]  # these formats have no names of their own
    indexes = [column for column in table.columns if column in names.INDEXES]
    if indexes and {*settings.id} & {*names.INDEXES}:
        return indexes[-1:]  # by whichever name this file has for it
    if settings.id:
        parts = []
        for name in settings.id:
            parts += [name] if name in table.columns else name.split(",")
        return [named_column(table, name.strip(), "--id") for name in parts]
    if isinstance(table, Grid) and not table.header.given and len(table.own_columns) == 2:
        return table.columns[:1]
    if "custom_id" in table.columns and any(c.startswith("response.") for c in table.columns):
        return ["custom_id"]  # in a batch API's output, `id` is the server's own
    found = usual_column(table, ["id"], "the id", "--id")
    return [found] if found else []


def settle_pairing(sides: Sequence[Side], settings: EvalSettings) -> None:
    """Pair by id where every side has one, and by position only where that loses nothing."""
    if settings.long_table_flag:
        for side in sides:
            if not (side.ids or _usual_ids(side)):
                raise no_usual_column(
                    side.table, f"the id, which {settings.long_table_flag} needs", "--id"
                )
        _pair_by_usual_ids(sides)
        return
    if in_one_file(sides) and not settings.pair_by_row:
        if not sides[0].ids and _index(sides[0]):
            _name_by_index(_keyed(sides))
        return
    if settings.id and all(side.ids and side.ids[0] in names.INDEXES for side in sides):
        return
    if not settings.pair_by_row:
        if not settings.id:
            _prefer_shared_keys(sides)
        bare = any(map(_holds_only_values, sides)) or all(map(_holds_values_and_index, sides))
        if not bare and all(side.ids or _usual_ids(side) for side in sides):
            _pair_by_usual_ids(sides)
            return
        keyed = _keyed(sides)
        # An index that counts from 0 is only the position, and says nothing of the example.
        with_ids = [(side, keys) for side, keys in keyed if not _counts_rows(keys)]
        if len(with_ids) == len(sides) and not _alike(keyed) and _share_keys(with_ids):
            for side, keys in with_ids:
                side.ids = side.ids or [keys.name]
            return
        if not (bare or (len(with_ids) == len(sides) and _alike(keyed))):
            lacking = next(side for side in sides if not (side.ids or _usual_ids(side)))
            raise no_usual_column(lacking.table, "the id (or pass --pair-by-row)", "--id")
        if len(keyed) < len(sides) or not _alike(keyed):
            _refuse_discarding(with_ids, keyed)
        elif _name_by_index(keyed):
            return
    for side in sides:
        side.ids = []


def _keyed(sides: Sequence[Side]) -> Keyed:
    found = ((side, column_keys(side)) for side in sides)
    return [(side, keys) for side, keys in found if keys is not None]


def in_one_file(sides: Sequence[Side]) -> bool:
    return len({tuple(table.source.path for table in side.tables) for side in sides}) == 1


def _prefer_shared_keys(sides: Sequence[Side]) -> None:
    """Pair by a column that the sides share, where one side's `id` only numbers its rows."""
    others = [(side, name) for side in sides if not side.ids for name in _key_columns(side)]
    for other, name in others[:1]:
        for side in (each for each in sides if len(each.ids) == 1 and name in each.table.columns):
            keys, own = column_keys(other), column_keys(side, [name])
            if keys is None or own is None or _counts_rows(keys) or _counts_rows(own):
                continue
            shared = keys.is_in(own.implode())
            mostly_shared = 2 * shared.sum() > len(keys) and own.is_unique().all()
            if keys.is_unique().all() and (shared.all() or mostly_shared):
                side.ids = [name]
            elif name in names.INDEXES or name in _usual_ids(other):
                raise InputError(
                    f"{side.shown} has {side.ids[0]!r} and {name!r}, and either could pair with "
                    f"the {name!r} of {other.shown}; pass --id {name!r} for that column, or give "
                    f"both files the column {side.ids[0]!r}"
                )


def _holds_only_values(side: Side) -> bool:
    """Whether it has one column. An index, which pandas adds, counts only in a CSV or a sheet."""
    unasked = _holds_values_and_index(side) and not isinstance(side.table, Grid)
    return side.table.positional or side.table.own_columns == [side.value] or unasked


def _holds_values_and_index(side: Side) -> bool:
    return {*side.table.own_columns} <= {side.value, *names.INDEXES}


def _index(side: Side) -> list[str]:
    return [column for column in side.table.columns if column in names.INDEXES]


def _name_by_index(keyed: Keyed) -> bool:
    """Take the index as the id if it names the examples, so that other runs can pair with this."""
    keys = keyed[0][1]
    naming = all(own.name in names.INDEXES for _, own in keyed) and not _counts_rows(keys)
    naming = naming and keys.n_unique() == len(keys) and not keys.has_nulls()
    if naming:
        for side, own in keyed:
            side.ids = [own.name]
    return naming


def _usual_ids(side: Side) -> list[str]:
    return [c for c in side.table.columns if names.folded(c.rpartition(".")[2]) in names.ID]


def _pair_by_usual_ids(sides: Sequence[Side]) -> None:
    for side in sides:
        side.ids = side.ids or [str(usual_column(side.table, names.ID, "the id", "--id"))]
    called = {names.folded(side.ids[0]).rpartition(".")[2] for side in sides}
    if len(called - {"id", "1"}) > 1:
        raise InputError(
            f"the files' id columns differ in name ({some_of(sorted(called))}), so they may "
            "not be the same ids; name them alike, or pass --pair-by-row"
        )


def _refuse_discarding(with_ids: Keyed, keyed: Keyed) -> None:
    """Refuse to pair by position, unless the rows are in the order of their keys."""
    for side, keys in with_ids:
        others = [other for each, other in keyed if each is not side]
        rivals = [other for other in others if not _counts_rows(other) and not other.equals(keys)]
        # Keys that repeat name groups, and not rows.
        if (_is_ascending(keys) and not rivals) or (keys.n_unique() < len(keys) and not side.ids):
            continue
        what = "an index" if keys.name in names.INDEXES else f"ids in {keys.name!r}"
        in_memory = keys.name in names.INDEXES and side.table.source.frame is not None
        # As scikit-learn takes them: a test split keeps its row numbers, and predictions have none.
        reordered = any(other.sort().equals(keys.sort()) for other in others)
        if in_memory and not reordered:
            side.table.warn("its index is not used, and rows pair by position; pair_by_row says so")
            continue
        if keys.name in names.INDEXES and reordered:
            raise InputError(
                f"{side.shown} has its index in another order than another side; pass --id "
                f"{keys.name!r} if the indexes name the examples, or --pair-by-row if the rows do"
            )
        raise InputError(
            f"{side.shown} has {what} "
            f"({some_of(keys[:3].to_list(), len(keys))}) that another side lacks, so the rows may "
            "be in different orders; give every side the ids, or pass --pair-by-row if they are not"
        )


def _key_columns(side: Side) -> list[str]:
    columns = [column for column in side.table.columns if column != side.value]
    suffixed = [column for column in columns if re.search(r"(?i:[_. ]id)$|[a-z]I[Dd]$", column)]
    return side.ids or (_usual_ids(side) + suffixed + _index(side)[::-1])[:1]


def column_keys(side: Side, named: Sequence[str] = ()) -> pl.Series | None:
    """The `named` columns, or else the side's ids or index, as text, named for their column."""
    chosen = named or _key_columns(side)
    if not chosen:
        return None
    parts = []
    for table in side.tables:
        wanted = {str(n): named_column(table, name, "--id") for n, name in enumerate(chosen)}
        for batch in table.batches(wanted):
            cells = [tidied(scalars(table, wanted[name], batch[name])) for name in wanted]
            parts.append(pl.select(pl.concat_str(cells, separator="|")).to_series())
    return pl.concat(parts).alias(chosen[0]) if parts else None


def _counts_rows(keys: pl.Series) -> bool:
    numbers = keys.cast(pl.Int64, strict=False)
    return keys.name in names.INDEXES and numbers.equals(pl.int_range(len(keys), eager=True))


def _alike(keyed: Keyed) -> bool:
    return all(keys.equals(keyed[0][1]) for _, keys in keyed)


def _share_keys(keyed: Keyed) -> bool:
    """Whether they are pandas' indexes or plain ids, with a value in common."""
    named = all(keys.name in names.INDEXES or side.ids for side, keys in keyed)
    return named and all(keys.is_in(keyed[0][1].implode()).any() for _, keys in keyed[1:])


def _is_ascending(keys: pl.Series) -> bool:
    """Whether the keys are sorted, with numbers by value, so that q9 comes before q10."""
    if keys.str.len_bytes().n_unique() == 1 and keys.is_sorted():
        return True
    padded = keys.str.replace_all("[0-9]+", "0" * 24 + "$0").str.replace_all("0*([0-9]{25})", "$1")
    return padded.is_sorted()


def unique_usual_id(side: Side) -> list[str]:
    """A column such as doc_id, if it names each row."""
    keys = column_keys(side) if _usual_ids(side) else None
    is_unique = keys is not None and keys.n_unique() == len(keys) and not keys.has_nulls()
    return _usual_ids(side)[:1] if is_unique else []


def has_own_keys(sides: Sequence[Side], is_long: bool) -> bool:
    """Whether a side has ids, or an index that does more than count its rows."""
    for side in sides:
        if side.ids or (_usual_ids(side) if is_long else unique_usual_id(side)):
            return True
        index = column_keys(side, _index(side)[-1:]) if _index(side) else None
        if index is not None and not _counts_rows(index):
            return True
    return False
