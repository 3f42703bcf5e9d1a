"""The errors and the warning that tallygram raises. Only the CLI turns them into exit codes."""

from collections.abc import Sequence


class TallygramError(Exception):
    """A failure whose message says what went wrong, where, and how to mend it."""


class InputError(TallygramError):
    """A file, a setting or a query that the user must change. Never worth a retry."""


class GateError(TallygramError):
    """A quality gate failed. The report is written all the same."""


class DamagedCache(TallygramError):
    """A cached file was damaged, and has been removed. Running again makes it anew."""


class TallygramWarning(UserWarning):
    """The result stands, but something about it may surprise."""


def some_of(cases: Sequence[object], total: int | None = None, shown: int = 5) -> str:
    """The first few cases of a fault, for its message."""
    listed = ", ".join(repr(case) if isinstance(case, str) else str(case) for case in cases[:shown])
    others = (len(cases) if total is None else total) - len(cases[:shown])
    return f"{listed} and {others:,} more" if others else listed
