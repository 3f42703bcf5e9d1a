"""A user's regular expression, within limits of time and memory."""

import math
import time
from collections.abc import Sequence

import regex

from tallygram.command.errors import InputError
from tallygram.evaluation.extraction.reading import Reading

# The engine writes out a counted repeat, so nested ones could fill the memory.
_MOST_REPEATS = 100_000
_SECONDS, _SECONDS_A_CHARACTER = 2, 2e-5


class UserPattern:
    def __init__(self, pattern: str, flag: str) -> None:
        self._shown = f"{flag} {pattern!r}"
        counts = regex.findall(r"\{\s*([0-9]+)", pattern)
        if math.prod(max(int(count[:9]), 1) for count in counts) > _MOST_REPEATS:
            raise InputError(f"{flag} has counted repeats beyond {_MOST_REPEATS:,}; use + or *")
        try:
            self._pattern = regex.compile(pattern)
        except (regex.error, RecursionError) as error:
            raise InputError(f"{self._shown} is no regular expression: {error}") from None

    def last_matches(self, texts: Sequence[str | None]) -> list[Reading | None]:
        """Read each text's last match, or that match's first group that is not empty."""
        characters = sum(len(text) for text in texts if text)
        deadline = time.process_time() + _SECONDS + _SECONDS_A_CHARACTER * characters
        return [self._last_match(text, deadline) if text else None for text in texts]

    def _last_match(self, text: str, deadline: float) -> Reading | None:
        # The limit is on the process's time, which counts its other threads too.
        allowed = min(
            deadline - time.process_time(), 5 * _SECONDS + _SECONDS_A_CHARACTER * len(text)
        )
        groups = range(1, self._pattern.groups + 1) or range(1)
        reading = None
        try:
            for match in self._pattern.finditer(text, timeout=max(allowed, 0)):
                group = next((each for each in groups if match[each]), None)
                if group is not None and match[group].strip():
                    reading = Reading(match[group].strip(), *match.span(group))
        except TimeoutError:
            raise InputError(
                f"{self._shown} takes too long on {text[:40]!r}; "
                "write it without a repeat inside a repeat, such as (a+)+"
            ) from None
        return reading
