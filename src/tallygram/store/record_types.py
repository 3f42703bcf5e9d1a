"""Whole records from any files, as one table or as JSON Lines, with every value kept."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from tallygram.command.errors import InputError
from tallygram.store.table_files import as_json_object, as_json_text, has_non_finite

# For each column its type, or None where the values share none and so are kept as JSON text.
Types = dict[str, Any]

_SCALARS = {str: pa.large_string(), bool: pa.bool_(), float: pa.float64()}
# An object with more keys is a map from data to data, and no row of columns.
_MOST_FIELDS = 1000
_DEEPEST = 16


def column_names(records: pl.Series) -> list[str]:
    """Of `types_of`, without the cost of finding the types."""
    if records.dtype != pl.String:
        return list(records.struct.fields)
    return list(dict.fromkeys(chain.from_iterable(_parsed(records, msgspec.Raw))))


def types_of(records: pl.Series) -> Types:
    """`records` are structs, or JSON texts."""
    if records.dtype != pl.String:
        schema = records.head(0).struct.unnest().to_arrow().schema
        return dict(zip(schema.names, schema.types, strict=True))
    return _field_types(_parsed(records), 0)


def common_types(each: Iterable[Types]) -> Types:
    common: Types = {}
    for name, kind in chain.from_iterable(types.items() for types in each):
        common[name] = _widened(common.get(name, kind), kind)
    return common


def as_table(records: pl.Series, types: Types) -> pl.DataFrame:
    try:
        if records.dtype == pl.String:
            parsed = _parsed(records)
            columns = [_from_json([r.get(name) for r in parsed], k) for name, k in types.items()]
        else:
            table = records.struct.unnest()
            absent = pl.Series([], dtype=pl.Null).extend_constant(None, len(records))
            columns = [_cast(table.get_column(n, default=absent), k) for n, k in types.items()]
        return pl.DataFrame(dict(zip(types, columns, strict=True)))
    except UnicodeEncodeError:
        raise InputError(
            r"a record holds half a character (such as \ud83d), which only JSON can keep; "
            "write .jsonl"
        ) from None
    except pa.ArrowException as error:
        raise InputError(
            f"the rows' columns do not fit one table ({error}); write .jsonl, whose rows may differ"
        ) from None


def as_json_lines(records: pl.Series, added: pl.DataFrame) -> pl.Series:
    """Each record as it was read, with these further keys."""
    texts = records if records.dtype == pl.String else _as_json(records.struct.unnest())
    texts = texts.str.strip_chars()
    if not added.width:
        return texts
    opened = texts.str.strip_suffix("}")
    commas = (opened.str.strip_chars_end() != "{").replace_strict({True: ",", False: ""})
    return opened + commas.cast(pl.String) + _as_json(added).str.strip_prefix("{")


def _as_json(rows: pl.DataFrame) -> pl.Series:
    return rows.select(as_json_object(rows.schema)).to_series()


def _parsed(records: pl.Series, values: Any = Any) -> list[dict[str, Any]]:
    array = f"[{records.str.join(',').item()}]"
    try:
        return list(msgspec.json.decode(array, type=list[dict[str, values]]))
    except msgspec.DecodeError:  # NaN, which Python's own writer emits
        return list(json.loads(array))


def _field_types(objects: Sequence[dict[str, Any]], depth: int) -> Types:
    names = dict.fromkeys(chain.from_iterable(objects))
    return {name: _type_of([each.get(name) for each in objects], depth) for name in names}


def _type_of(values: list[Any], depth: int) -> Any:
    """Stricter than Arrow's own inference, which takes true for 1.0."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if not kinds:
        return pa.null()
    if kinds == {int} and max(map(abs, values)) < 2**63:
        return pa.int64()
    if kinds == {int, float} and all(abs(v) <= 2**53 for v in values if isinstance(v, int)):
        return pa.float64()
    if kinds == {list} and depth < _DEEPEST:
        inner = _type_of(list(chain.from_iterable(values)), depth + 1)
        return None if inner is None else pa.large_list(inner)
    if kinds == {dict} and depth < _DEEPEST and 0 < len(set().union(*values)) <= _MOST_FIELDS:
        fields = _field_types(values, depth + 1)
        return None if any(kind is None for kind in fields.values()) else pa.struct(fields)
    return _SCALARS.get(kinds.pop()) if len(kinds) == 1 else None


def _widened(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return None
    if first == second:
        return first
    kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (first, second)]
    if any(map(pa.types.is_decimal, kinds)) and any(map(pa.types.is_floating, kinds)):
        return None  # Arrow would round the decimals
    try:
        schemas = [pa.schema({"value": kind}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _from_json(values: list[Any], kind: Any) -> pl.Series:
    if kind is not None:
        return pl.Series(pa.array(values, kind))
    texts = [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    return pl.Series(texts, dtype=pl.String)


def _cast(cells: pl.Series, kind: Any) -> pl.Series:
    if kind is None:
        if has_non_finite(cells):
            raise InputError(
                f"column {cells.name!r} has another type in each file, and holds NaN or infinity, "
                "which JSON text cannot; write shards in their own formats, with -o FOLDER/"
            )
        return pl.select(pl.when(cells.is_not_null()).then(as_json_text(pl.lit(cells)))).to_series()
    own = cells.to_arrow()
    return cells if own.type == kind else pl.Series(own.cast(kind))
