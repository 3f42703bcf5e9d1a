"""Which parts of an earlier index still hold, and which new ones the other shards make."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from tallygram.command.errors import InputError
from tallygram.store.listing import Listing
from tallygram.tasks.corpus.index.build_part import Part

# About one segment's worth of text.
PART_BYTES = 44 << 20
# Each segment slows every question, so small parts are joined once there are more than this.
_MOST_SMALL_PARTS = 16


@dataclass(frozen=True)
class PlannedShard:
    key: str  # of its content, and of how that is read and cut
    size: int  # of its text in bytes, as estimated


def lasting_parts(earlier: Sequence[Part], shards: Sequence[PlannedShard]) -> list[Part]:
    """Those whose shards are all still there, in their order, with their present places."""
    places: dict[str, list[int]] = defaultdict(list)
    for place, shard in enumerate(shards):
        places[shard.key].append(place)
    lasting = []
    for part in earlier:
        own = [-1]
        for key in part["keys"]:
            later = [place for place in places[key] if place > own[-1]]
            if not later:
                break
            own.append(later[0])
        else:
            for key, place in zip(part["keys"], own[1:], strict=True):
                places[key].remove(place)
            lasting.append(part | {"shards": own[1:]})
    large = [part for part in lasting if _size(shards, part["shards"]) >= PART_BYTES // 4]
    return large if len(lasting) - len(large) > _MOST_SMALL_PARTS else lasting


def is_whole(listing: Listing) -> bool:
    try:
        listing.verify(checksums=True)
    except InputError:
        return False
    return True


def new_parts(shards: Sequence[PlannedShard], places: Sequence[int]) -> list[list[int]]:
    """Share the shards at these places among parts of about equal size."""
    total = _size(shards, places)
    parts, numbers, before = -(-total // PART_BYTES), {}, 0
    for place in places:
        numbers[place] = (before + shards[place].size // 2) * parts // total
        before += shards[place].size
    return [[*own] for _, own in groupby(places, numbers.__getitem__)]


def _size(shards: Sequence[PlannedShard], places: Sequence[int]) -> int:
    return sum(shards[place].size for place in places)
