"""The errors and the warning that tallygram raises. Only the CLI turns them into exit codes."""


class TallygramError(Exception):
    """A failure whose message says what went wrong, where, and how to mend it."""


class InputError(TallygramError):
    """A file, a setting or a query that the user must change. Never worth a retry."""


class TallygramWarning(UserWarning):
    """The result stands, but something about it may surprise."""
