"""The date that a run stands for, as ISO text with its zone. Midnight stands for the whole day."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any


def run_date(value: Any, zone: tzinfo | None = None) -> str:
    """Parse a day or a time. Without a zone of its own, it is in `zone`, or else the local one."""
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
    except (TypeError, ValueError):
        raise ValueError(f"must be like 2026-03-01 or 2026-03-01T06:30, not {value!r}") from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone) if zone else moment.astimezone()
    return moment.isoformat()


def instant_of(dated: str, made: str) -> datetime:
    """When a run counts as having happened, given its date and the time at which it was made.

    A whole day's run counts at the moment of that day which is nearest to its making. So a night
    that is run again comes after its first run.
    """
    start = datetime.fromisoformat(dated)
    if start.time() != time():
        return start
    end = start + timedelta(days=1, microseconds=-1)
    return min(max(datetime.fromisoformat(made), start), end)


def shown_date(dated: str) -> str:
    moment = datetime.fromisoformat(dated)
    return f"{moment:%Y-%m-%d}" if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M}"
