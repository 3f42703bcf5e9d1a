"""Testing many pairs of systems at once."""

from collections.abc import Iterable, Sequence
from itertools import count
from string import ascii_letters


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the given order (Holm, 1979)."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[place])
        adjusted[place] = min(highest, 1.0)
    return adjusted


def letters(ranked: Sequence[str], differing: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Two systems share a letter unless they differ: insert and absorb (Piepho, 2004)."""
    groups = {frozenset(ranked)}
    for a, b in differing:
        split = {g - {one} if {a, b} <= g else g for g in groups for one in (a, b)}
        groups = {group for group in split if not any(group < other for other in split)}
    ordered = sorted(groups, key=lambda group: sorted(map(ranked.index, group)))
    names = (letter + "'" * primes for primes in count() for letter in ascii_letters)
    named = list(zip(ordered, names, strict=False))
    return {system: "".join(name for group, name in named if system in group) for system in ranked}
