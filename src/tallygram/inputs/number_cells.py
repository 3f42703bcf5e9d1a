"""Numbers as people and spreadsheets write them, with either decimal mark and grouped thousands."""

import re

import polars as pl

# Besides the other mark, a space or an apostrophe may group thousands.
_GAPS = " \u00a0\u202f\u2009'\u2019"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_EITHER_WAY = "[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def parsed_numbers(texts: pl.Series, decimal_mark: str | None, point_is_usual: bool) -> pl.Series:
    """Read texts as floats, with null for one that is no number or could be two.

    Without a `decimal_mark`, the cells that can be read in only one way settle those, such as
    1,250 and 1.250, that can be read in both. If none does, 1.250 has a decimal point where
    `point_is_usual`.
    """
    texts = texts.str.strip_chars().str.replace("\u2212", "-", literal=True)
    if decimal_mark:
        return _read_with(texts, decimal_mark)
    plain = texts.cast(pl.Float64, strict=False)
    if point_is_usual and plain.null_count() == texts.null_count():
        return plain
    by_point, by_comma = _read_with(texts, "point"), _read_with(texts, "comma")
    shows_point = (by_point.is_not_null() & by_comma.is_null()).any()
    shows_comma = (by_comma.is_not_null() & by_point.is_null()).any()
    if shows_point != shows_comma:
        return by_point if shows_point else by_comma
    unclear = (by_point != by_comma).fill_null(False)
    if point_is_usual and not shows_comma:
        unclear &= plain.is_null()
    return by_point.fill_null(by_comma).set(unclear, None)


def could_be_two_numbers(cell: object) -> bool:
    return bool(re.fullmatch(_EITHER_WAY, str(cell).strip().replace("\u2212", "-")))


def _read_with(texts: pl.Series, decimal_mark: str) -> pl.Series:
    decimal, other = _MARKS[decimal_mark]
    group = f"[{other}{_GAPS}]"
    # In India, the groups before the last have two digits.
    grouped = (
        rf"^[-+]?[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})*|(?:,[0-9]{{2}})+){group}[0-9]{{3}}"
    )
    is_grouped = texts.str.contains(rf"{grouped}(?:[{decimal}][0-9]*)?{_EXPONENT}$")
    text = pl.first()
    digits = (
        pl.when(is_grouped)
        .then(text.str.replace_all(group, ""))
        .when(~text.str.contains(other, literal=True))
        .then(text)
    )
    number = digits.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return texts.to_frame().select(number).to_series().alias(texts.name)
