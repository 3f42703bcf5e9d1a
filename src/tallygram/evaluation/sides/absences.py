"""Systems whose predictions cannot be used, and which a stored run goes on without."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from tallygram.command.errors import InputError


@dataclass
class Absences:
    is_stored: bool  # without a report folder there is no result to save
    systems: Sequence[str]
    reasons: dict[str, str] = field(default_factory=dict)

    def add(self, system: str, error: InputError) -> None:
        """Record why a system is absent, or raise if the run cannot go on without it."""
        if not self.is_stored:
            raise error
        self.reasons.setdefault(system, str(error))
        if self.reasons.keys() >= {*self.systems}:
            raise InputError(self.reasons[self.systems[0]]) from None

    @contextmanager
    def noting(self, system: str) -> Iterator[None]:
        """Take bad input in the block for this system's absence."""
        try:
            yield
        except InputError as error:
            self.add(system, error)
