"""Each phrase's rate by source, as an SVG file: lines over numbers or dates, and else bars."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.corpus.source_order import MISSING, in_order, number_of, time_of
from tallygram.runs.pages.plots import Axis
from tallygram.runs.pages.templating import render

# Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#888")
_LINES_WIDTH, _LINES_HEIGHT, _BARS_WIDTH = 780, 320, 500
_MOST_TICKS = 8
_LABEL_COLUMNS = 36
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")

Rates = dict[str, list[float]]  # for each source, a rate for each phrase
Ticks = list[tuple[float, str]]


def check_plottable(phrases: pl.Series) -> None:
    if len(phrases) > len(_COLOURS):
        raise InputError(
            f"--plot can tell {len(_COLOURS)} phrases apart, and there are {len(phrases):,}; "
            "give fewer, or take the rates from --json"
        )


def rate_plot(phrases: pl.Series, words: pl.DataFrame, counts: pl.DataFrame, by: str) -> str:
    """Draw what `find_outcome` sums up. A source without words has no rate, and is left out."""
    sizes = dict(words.filter(pl.col("words") > 0).select("source", "words").rows())
    rates = {source: [0.0] * len(phrases) for source in in_order(sizes)}
    for phrase, source, count in counts.select("phrase", "source", "count").iter_rows():
        rates[source][phrase] += count * 1e6 / sizes[source]
    shape = (_lines(rates) if by != "file" else None) or _bars(rates)
    plot = render("rates.svg", by=by, phrases=[*phrases], colours=_COLOURS, **shape)
    return _NOT_IN_XML.sub(" ", plot) + "\n"


def _lines(rates: Rates) -> dict[str, Any] | None:
    """None unless there are several sources, and each has a place of its own on an axis."""
    sources = [source for source in rates if source != MISSING]
    for place_of in (number_of, time_of):
        places = {place: source for source in sources if (place := place_of(source)) is not None}
        if len(places) == len(sources) > 1:
            break
    else:
        return None
    x = Axis(min(places), max(places), [], _LINES_WIDTH)
    y = _rate_axis({source: rates[source] for source in sources}, _LINES_HEIGHT)
    ticks = _number_ticks([*places]) if place_of is number_of else _time_ticks(x.low, x.high)
    return {
        "points": [
            (x.at(place), source, rates[source]) for place, source in sorted(places.items())
        ],
        "x": x,
        "x_ticks": ticks if len(ticks) > 1 else [(end, places[end]) for end in (x.low, x.high)],
        "rate_axis": y,
        "left_out": MISSING if MISSING in rates else None,
    }


def _bars(rates: Rates) -> dict[str, Any]:
    bars = [(_shortened(source), source, own) for source, own in rates.items()]
    return {
        "points": None,
        "bars": bars,
        "label_columns": max((_columns(label) for label, _, _ in bars), default=0),
        "rate_axis": _rate_axis(rates, _BARS_WIDTH),
    }


def _rate_axis(rates: Rates, length: float) -> Axis:
    return Axis.over([0, max(chain(*rates.values()), default=0) or 1], length)


def _number_ticks(places: list[float]) -> Ticks:
    low, high = min(places), max(places)
    ticks = [tick for tick in Axis.over([low, high], 1).ticks if low <= tick <= high]
    if all(place.is_integer() for place in places):  # there is no year 1990.5
        ticks = [tick for tick in ticks if float(tick).is_integer()]
    return [(tick, f"{tick:.15g}") for tick in ticks]


def _time_ticks(low: float, high: float) -> Ticks:
    """The starts of years, months or days: the longest of these that gives three ticks."""
    ticks: Ticks = []
    for starts, size in zip(_calendar(low, high), (4, 7, 10), strict=True):
        inside = [start for start in starts if low <= start.timestamp() <= high]
        ticks = [(start.timestamp(), start.isoformat()[:size]) for start in inside]
        if len(ticks) >= 3:
            break
    if len(ticks) > _MOST_TICKS and size == 4:
        round_years = {text for _, text in _number_ticks([float(text) for _, text in ticks])}
        return [(place, text) for place, text in ticks if text.lstrip("0") in round_years]
    return ticks[:: len(ticks) // (_MOST_TICKS + 1) + 1]


def _calendar(low: float, high: float) -> Iterator[list[datetime]]:
    first, last = datetime.fromtimestamp(low, UTC), datetime.fromtimestamp(high, UTC)
    years = range(first.year, last.year + 1)
    yield [datetime(year, 1, 1, tzinfo=UTC) for year in years]
    yield [datetime(year, month, 1, tzinfo=UTC) for year in years for month in range(1, 13)]
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    yield [midnight + timedelta(days) for days in range((last - midnight).days + 1)]


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _shortened(source: str) -> str:
    """Keep both ends, since paths differ at their ends and titles at their starts."""
    if len(source) <= _LABEL_COLUMNS:
        return source
    start = _LABEL_COLUMNS // 3
    return f"{source[:start]}…{source[start + 1 - _LABEL_COLUMNS :]}"
