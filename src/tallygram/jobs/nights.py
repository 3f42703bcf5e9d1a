"""What a run of a job stands for, and how that reaches its steps."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from tallygram.command.table import COMMANDS
from tallygram.jobs.settings import Schedule
from tallygram.jobs.steps import Values, as_text, filled
from tallygram.runs.dates import run_date, shown_date
from tallygram.runs.settings.gates import Night

# These sum up stored runs on a page, which matters most when an earlier step has failed.
PAGE_COMMANDS = ("history", "leaderboard")
# These have only the regular runs to work on, so a trial leaves them out.
REGULAR_COMMANDS = ("history", "forget")


@dataclass(frozen=True)
class Choices:
    """What one run of a job may choose."""

    params: Mapping[str, Any] = field(default_factory=dict)
    only: Sequence[str] = ()
    date: str | None = None
    label: str | None = None
    trial: bool = False
    accept: bool = False
    due: datetime | None = None  # for a run that a schedule started


def night_of(choices: Choices, schedule: Schedule | None, problems: list[str]) -> Night:
    """Settle the run's date and the rest, and add what is wrong to `problems`."""
    zone = ZoneInfo(schedule.timezone) if schedule else None
    moment = choices.due or datetime.now(UTC).astimezone()
    date = (moment.astimezone(zone) if zone else moment).isoformat()
    if choices.date:
        try:
            date = run_date(choices.date, zone)
        except ValueError as error:
            problems.append(f"date {error}")
    given = {"label": choices.label or None, "trial": choices.trial, "accept": choices.accept}
    parsed, found = Night.parse_each(given, Path(), str)
    problems += found
    return Night(date=date, **parsed)


def day_of(night: Night) -> str:
    return str(night.date)[:10]


def night_name(night: Night) -> str:
    date = shown_date(str(night.date))
    return f"{date} ({night.label})" if night.label else date


def night_notes(night: Night) -> list[str]:
    """What a summary says of the run as a whole."""
    name = night_name(night)
    if night.trial:
        return [f"A trial for {name}: it changes no baseline and no regular page."]
    if night.accept:
        return [f"The run for {name}, which accepts any loss as the new start."]
    return [f"The run for {name}."]


def with_day(params: Values, night: Night) -> Values:
    """Fill in {date} in the parameters' values. A parameter of that name takes its place."""
    day = filled(params.get("date", "{date}"), {"date": day_of(night)})
    return {
        name: day if name == "date" else filled(value, {"date": day})
        for name, value in params.items()
    }


def with_night(command: str, given: Values, night: Night, params: Values) -> Values:
    """Add to a step's keys what it takes from the run. Its own date and label stand."""
    if command == "history":
        return given if night.trial else {"date": night.date} | given
    if command == "leaderboard" and night.trial:
        given = given | {"trial": True}
        if isinstance(given.get("output"), str):
            stem, ending = posixpath.splitext(given["output"])
            given["output"] = f"{stem}-trial{ending}"
    if not issubclass(COMMANDS[command].settings, Night):
        return given
    given = {"date": night.date} | given
    if night.label:
        given.setdefault("label", night.label)
    if params:
        recorded = [f"{name}={as_text(value)}" for name, value in params.items()]
        given["param"] = [*recorded, *_assignments(given.get("param", []))]
    if night.trial:
        given.pop("accept", None)
        given["trial"] = True
    elif night.accept and given.get("trial") is not True:
        given["accept"] = True
    return given


def _assignments(written: Any) -> list[Any]:
    if isinstance(written, dict):
        return [f"{name}={value}" for name, value in written.items()]
    return written if isinstance(written, list) else [written]
