"""Finding for each document the earliest kept one that is like it, by exact Jaccard similarity.

Pairs come from MinHash's buckets. But pages of one template crowd a bucket without being alike, so
pairs among the members of *crowded* buckets come from prefix filtering, which misses none (PPJoin:
Xiao, Wang, Lin and Yu 2008). With all shingles in one order, the rarest first, a document's
*prefix* is so many of its first that a similar document must have one. Its *short prefix* is so
many that a similar document which is no smaller must.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import compiled, compiled_if_slow
from tallygram.corpus.minhash import Hashes, Places

Numbers = NDArray[np.int32]

# Slots for the pairs last compared, since a pair may meet in every band.
_REMEMBERED = 4096
_ROUNDING = 1e-6


class Candidates(NamedTuple):
    shingles: Hashes
    bounds: Places  # of each one's shingles
    originals: Numbers  # the earliest kept one that is like each, or -1
    similarities: NDArray[np.float64]


class Buckets(NamedTuple):
    """By band and candidate."""

    heads: Numbers  # the first member of its bucket, or -1
    links: Numbers  # the next kept member, or 0


class Prefixes(NamedTuple):
    """An inverted index. An *entry* is a shingle of a prefix; entry 0 stands for none."""

    owners: Numbers  # each entry's candidate, in rising order
    terms: Places  # its shingle's number
    rests: Numbers  # how many of the owner's shingles come no earlier than it
    is_short: NDArray[np.bool_]  # whether it lies in the short prefix
    # The entries of kept candidates, in two chains for each term: long and short.
    lasts: Places
    links: Places


def prefixes_of(
    candidates: Places,
    shingles: Hashes,
    sizes: Places,
    frequencies: NDArray[np.uint32],
    threshold: float,
) -> dict[str, NDArray[np.generic]]:
    """The entries of some candidates. Their shingles rise, which settles ties alike in all."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    rarest_first = np.argsort(owners << 32 | frequencies, kind="stable")
    rests = np.cumsum(sizes)[owners] - np.arange(len(owners))
    chosen = np.flatnonzero(rests >= threshold * sizes[owners] - _ROUNDING)
    owners, rests = owners[chosen], rests[chosen]
    return {
        "owner": candidates[owners],
        "shingle": shingles[rarest_first[chosen]],
        "rest": rests,
        "is_short": rests >= 2 * threshold / (1 + threshold) * sizes[owners] - _ROUNDING,
    }


@compiled
def _least_shared(size: int, other_size: int, threshold: float) -> float:
    return threshold / (1 + threshold) * (size + other_size) - _ROUNDING


@compiled
def _similarity(first: Hashes, second: Hashes, threshold: float) -> float:
    """Give the Jaccard similarity, or 0 as soon as it cannot reach the threshold."""
    needed = _least_shared(len(first), len(second), threshold)
    shared = at_first = at_second = 0
    while at_first < len(first) and at_second < len(second):
        if shared + min(len(first) - at_first, len(second) - at_second) < needed:
            return 0.0
        ours, theirs = first[at_first], second[at_second]
        shared += ours == theirs
        at_first += ours <= theirs
        at_second += theirs <= ours
    return shared / (len(first) + len(second) - shared)


@compiled_if_slow(lambda first, end, candidates, *_: 2e-5 * len(candidates[0]))
def find_originals(
    first: int,
    end: int,
    candidates: Candidates,
    buckets: Buckets,
    prefixes: Prefixes,
    threshold: float,
) -> None:
    """Fill in the `originals` and `similarities` of candidates `first` to `end`."""
    shingles, bounds, originals, similarities = candidates
    bands, compared_with = len(buckets.heads), np.full(_REMEMBERED, -1, np.int64)
    tails = np.empty(bands, np.int32)

    def earlier_of(best: int, other: int, candidate: int) -> int:
        """`other` if it is kept, comes before `best` and is like the candidate, or else `best`."""
        pair = candidate * len(originals) + other
        if other < best and originals[other] < 0 and compared_with[other % _REMEMBERED] != pair:
            compared_with[other % _REMEMBERED] = pair
            own = shingles[bounds[candidate] : bounds[candidate + 1]]
            similarity = _similarity(own, shingles[bounds[other] : bounds[other + 1]], threshold)
            if similarity >= threshold:
                best, similarities[candidate] = other, similarity
        return best

    for candidate in range(first, end):
        best, size = candidate, bounds[candidate + 1] - bounds[candidate]
        for band in range(bands):
            member, tails[band] = buckets.heads[band, candidate], -1
            while 0 <= member < best:
                best, tails[band] = earlier_of(best, member, candidate), member
                member = buckets.links[band, member] or -1

        start = np.searchsorted(prefixes.owners, candidate)
        entries = range(start, np.searchsorted(prefixes.owners, candidate + 1))
        for entry in entries:
            # A similar pair's first shared shingle is in the short prefix of one of them.
            for chain in range(0 if prefixes.is_short[entry] else 1, 2):
                theirs = prefixes.lasts[prefixes.terms[entry], chain]
                while theirs:
                    other = prefixes.owners[theirs]
                    needed = _least_shared(size, bounds[other + 1] - bounds[other], threshold)
                    if min(prefixes.rests[entry], prefixes.rests[theirs]) >= needed:
                        best = earlier_of(best, other, candidate)
                    theirs = prefixes.links[theirs]

        if best < candidate:
            originals[candidate] = best
            continue
        for band in range(bands):
            if tails[band] >= 0:
                buckets.links[band, tails[band]] = candidate
        for entry in entries:
            term, chain = prefixes.terms[entry], 1 if prefixes.is_short[entry] else 0
            prefixes.links[entry] = prefixes.lasts[term, chain]
            prefixes.lasts[term, chain] = entry
