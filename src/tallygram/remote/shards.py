"""A folder of shards in a store, which has no rename.

Changed shards are uploaded under _temporary/. Putting a journal there is the publication: from
then on our readers follow it, while the shards are copied into place. Whoever finds a journal
that a killed writer left finishes its work. Other tools go by _SUCCESS, which is absent meanwhile.
"""

import json
import posixpath
import secrets
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath

from tallygram.errors import InputError
from tallygram.remote.buckets import Bucket, Changed, Object, in_parallel
from tallygram.store.files import file_checksum
from tallygram.store.shard_folders import list_beside, shard_names

_DRAFTS = "_temporary/tallygram"
_JOURNAL = f"{_DRAFTS}/journal.json"
_SUCCESS = "_SUCCESS"
_ABANDONED_SECONDS = 24 * 3600


def published_under(bucket: Bucket, prefix: str) -> dict[str, Object]:
    """For each key that a reader should see, the object that holds its content."""
    objects = bucket.under(prefix)
    folders = [key.removesuffix(f"/{_JOURNAL}") for key in objects if key.endswith(f"/{_JOURNAL}")]
    for above in map(str, PurePosixPath(prefix).parents[:-1] if prefix else ()):
        with suppress(InputError):  # the credentials may reach only the prefix
            if bucket.find(f"{above}/{_JOURNAL}"):
                folders.append(above)
                objects |= bucket.under(above)
    for folder in folders:
        if (journal := bucket.read(f"{folder}/{_JOURNAL}")) is None:
            raise Changed
        places = {f"{folder}/{n}": f"{folder}/{at}" for n, at in json.loads(journal).items()}
        if not objects.keys() >= {*places.values()}:
            raise Changed
        shards = {key: objects[place] for key, place in places.items()}
        objects = {k: v for k, v in objects.items() if not k.startswith(f"{folder}/")} | shards
    inside = f"{prefix}/" if prefix else ""
    return {
        key: item
        for key, item in objects.items()
        if key.startswith(inside)
        and not {"_temporary", _SUCCESS} & {*key.removeprefix(inside).split("/")}
    }


def claimed_shards(bucket: Bucket, prefix: str) -> set[str]:
    """The names that are ours to replace."""
    try:
        return set(json.loads(bucket.read(_list_key(prefix)) or b"[]"))
    except (ValueError, TypeError):
        return set()


def _list_key(prefix: str) -> str:
    return posixpath.join(posixpath.dirname(prefix), list_beside(Path("/", prefix)).name)


def publish_shards(bucket: Bucket, prefix: str, folder: Path) -> None:
    if journal := bucket.read(f"{prefix}/{_JOURNAL}"):
        _finish(bucket, prefix, journal)
    present, names = published_under(bucket, prefix), sorted(shard_names(folder))
    draft = f"{_DRAFTS}/{secrets.token_hex(8)}"

    def place_of(name: str) -> str:
        item = present.get(f"{prefix}/{name}")
        if item and bucket.known_checksum(item) == file_checksum(folder / name):
            return name
        bucket.upload(folder / name, f"{prefix}/{draft}/{name}")
        return f"{draft}/{name}"

    places = dict(zip(names, in_parallel(place_of, names), strict=True))
    moved = [name for name in names if places[name] != name]
    earlier = {key.removeprefix(f"{prefix}/") for key in present}
    if moved or earlier != {*names}:
        journal = json.dumps(places).encode()
        try:
            if published_under(bucket, prefix) != present:
                raise Changed
            _claim(bucket, prefix, claimed_shards(bucket, prefix) | {*names})
            bucket.write_over(f"{prefix}/{_JOURNAL}", journal, None)
        except Changed:
            if bucket.read(f"{prefix}/{_JOURNAL}") != journal:  # or only the answer was lost
                bucket.remove(bucket.under(f"{prefix}/{draft}"))
                raise
        if not (placed := _finish(bucket, prefix, journal)) and names:
            return  # another writer has finished it, and publishes after us
        for name in moved:
            bucket.remember(placed[f"{prefix}/{name}"], folder / name)
    elif not bucket.find(f"{prefix}/{_SUCCESS}"):
        bucket.write(f"{prefix}/{_SUCCESS}", b"")
    _claim(bucket, prefix, {*names})
    drafts = bucket.under(f"{prefix}/{_DRAFTS}").values()
    bucket.remove(each.key for each in drafts if time.time() - each.time > _ABANDONED_SECONDS)


def _claim(bucket: Bucket, prefix: str, names: set[str]) -> None:
    if claimed_shards(bucket, prefix) != names:
        bucket.write(_list_key(prefix), json.dumps(sorted(names), indent=0).encode())


def _finish(bucket: Bucket, prefix: str, journal: bytes) -> dict[str, Object]:
    """Returns the folder's objects, or none if another writer has finished first."""
    places = {f"{prefix}/{name}": f"{prefix}/{at}" for name, at in json.loads(journal).items()}
    moves = {key: place for key, place in places.items() if key != place}
    objects = bucket.under(prefix)

    def is_current() -> bool:
        return bucket.read(f"{prefix}/{_JOURNAL}") == journal

    def move(key: str) -> None:
        if moves[key] not in objects or not is_current():
            raise Changed
        bucket.copy(objects[moves[key]], key)

    with suppress(Changed):
        bucket.remove([f"{prefix}/{_SUCCESS}"])
        in_parallel(move, moves)
        objects = bucket.under(prefix)
        if is_current():
            ours = {f"{prefix}/{name}" for name in claimed_shards(bucket, prefix)}
            bucket.remove((ours & objects.keys()) - places.keys())
            bucket.remove([f"{prefix}/{_JOURNAL}"])
            bucket.remove(moves.values())
            bucket.write(f"{prefix}/{_SUCCESS}", b"")
            return objects
    return {}
