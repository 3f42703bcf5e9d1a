"""A folder of shards in a store, which has no rename.

Changed shards are uploaded under _temporary/. Putting a journal there is the publication: from
then on our readers follow it, while the shards are copied into place. Whoever finds a journal
that a killed writer left finishes its work. Other tools go by _SUCCESS, which is absent meanwhile.

Each shard is marked as ours in its metadata, which an object put under the same name lacks. The
mark also holds the *key* of its content, by which a rerun knows that it has not changed.
"""

import json
import posixpath
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from tallygram.command.errors import TallygramError
from tallygram.remote.buckets import Bucket, Object, in_parallel
from tallygram.remote.faults import Changed, Refused
from tallygram.remote.handles import BucketHandle, Upload
from tallygram.store.files import key_of
from tallygram.store.shard_folders import FINDER_FILE, list_beside, not_our_shard

_DRAFTS = "_temporary/tallygram"
_JOURNAL = f"{_DRAFTS}/journal.json"
_SUCCESS = "_SUCCESS"
_ABANDONED_SECONDS = 24 * 3600


def published_under(bucket: Bucket, prefix: str) -> dict[str, Object]:
    """For each key that a reader should see, the object that holds its content."""
    objects = bucket.under(prefix)
    folders = [key.removesuffix(f"/{_JOURNAL}") for key in objects if key.endswith(f"/{_JOURNAL}")]
    for above in map(str, PurePosixPath(prefix).parents[:-1] if prefix else ()):
        with suppress(Refused):  # the credentials may reach only the prefix
            if bucket.find(f"{above}/{_JOURNAL}"):
                objects |= bucket.under(above)
                folders.append(above)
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
        if key.startswith(inside) and not _is_bookkeeping(key.removeprefix(inside))
    }


def _is_bookkeeping(name: str) -> bool:
    return bool({"_temporary", _SUCCESS} & {*name.split("/")})


class ShardPrefix:
    """One output's shards. A writer calls `propose`, `settle`, `unmark`, `publish` and `mark`."""

    def __init__(self, bucket: Bucket, prefix: str) -> None:
        self._bucket, self._prefix = bucket, prefix
        self._journal, self._success = f"{prefix}/{_JOURNAL}", f"{prefix}/{_SUCCESS}"
        self._draft = f"{_DRAFTS}/{secrets.token_hex(8)}"
        self._old_list = posixpath.join(
            posixpath.dirname(prefix), list_beside(Path("/", prefix)).name
        )
        self._old_names: set[str] = set()  # of unmarked shards that an earlier release wrote
        self._present: dict[str, Object] = {}
        self._places: dict[str, str] = {}  # where each new shard's content lies
        self._keys: dict[str, str] = {}  # of the new shards' contents
        self._is_published = False

    def our_shards(self) -> dict[str, Object]:
        """The published shards by name. Refuses a prefix that holds anything else."""
        present = self._by_name(published_under(self._bucket, self._prefix))
        others = present.keys() - self._marked(present)
        unfinished = self._bucket.find(self._journal) is not None
        listed = self._read_old_list() if others or unfinished else set()
        # A list of names vouches only for exactly those, except halfway through their replacement.
        self._old_names = listed if unfinished or listed == present.keys() else set()
        if others - self._old_names:
            raise self._refusal(others - listed or others)
        return present

    def is_marked(self) -> bool:
        return self._bucket.find(self._success) is not None

    @property
    def has_proposal(self) -> bool:
        return bool(self._keys)

    def propose(self, keys: Mapping[str, str]) -> dict[str, Upload]:
        """Given the key of each new shard, say where those must go that the store lacks."""
        present = self._content_keys(self.our_shards())
        self._keys, handle = dict(sorted(keys.items())), BucketHandle(self._bucket)
        uploads = {}
        for name, key in self._keys.items():
            self._places[name] = name
            if present.get(name) != key:
                place = self._places[name] = f"{self._draft}/{name}"
                uploads[name] = Upload(handle, self._key(place), f"{self._mark(name)}.{key}")
        return uploads

    def settle(self) -> bool:
        """Once the drafts have arrived, tell whether anything is to change.

        Raises Changed if a shard that was to stay has been replaced, or a draft removed.
        """
        self._present = self.our_shards()
        if not self._old_names:
            self._remove_old_list()  # it has outlived its shards
        if journal := self._bucket.read(self._journal):
            self.unmark()
            self._finish(journal)
            self._remove_old_list()
            self._present = self._by_name(published_under(self._bucket, self._prefix))
        present = self._content_keys(self._present)
        drafts = self._bucket.under(self._key(self._draft))
        for name, place in self._places.items():
            is_kept = place == name and present.get(name) == self._keys[name]
            if not (is_kept or self._key(place) in drafts):
                raise Changed
        return self._changes()

    def unmark(self) -> None:
        self._bucket.remove([self._success])

    def publish(self) -> None:
        """Raises Changed if another writer came between."""
        self.confirm()
        if not self._changes():
            return
        journal = json.dumps(self._places).encode()
        self._is_published = True  # as it may be even if the request fails
        try:
            self._bucket.write_over(self._journal, journal, None)
        except Changed:
            if self._bucket.read(self._journal) != journal:  # or only the answer was lost
                self._is_published = False
                raise
        self._present = self._finish(journal)
        self._remove_old_list()

    def confirm(self) -> None:
        """Raise Changed unless the shards are those that this writer last saw."""
        if self._by_name(published_under(self._bucket, self._prefix)) != self._present:
            raise Changed

    def mark(self) -> None:
        """Tell other tools that the shards are whole, and remove abandoned drafts."""
        if not self.is_marked():
            self._bucket.write(self._success, b"")
        drafts = self._bucket.under(self._key(_DRAFTS)).values()
        self._bucket.remove(d.key for d in drafts if time.time() - d.time > _ABANDONED_SECONDS)

    def discard(self) -> None:
        """Remove the drafts of a writer that has failed, unless a journal may name them."""
        if self.has_proposal and not self._is_published:
            with suppress(TallygramError):  # the first fault says more
                self._bucket.remove(self._bucket.under(self._key(self._draft)))

    def _finish(self, journal: bytes) -> dict[str, Object]:
        """Carry out a journal, and return the shards. Raises Changed if another writer has."""
        places: dict[str, str] = json.loads(journal)
        moved = [name for name, place in places.items() if place != name]
        objects = self._bucket.under(self._prefix)
        replaced = {n: item for n, item in self._by_name(objects).items() if places.get(n) != n}
        if others := replaced.keys() - self._marked(replaced) - self._old_names:
            raise self._refusal(others)

        def require_current() -> None:
            if self._bucket.read(self._journal) != journal:
                raise Changed

        def move(name: str) -> None:
            require_current()
            draft = objects.get(self._key(places[name]))
            if draft is None:
                raise Changed
            self._bucket.copy(draft, self._key(name))

        in_parallel(move, moved)
        placed = self._by_name(self._bucket.under(self._prefix))
        require_current()
        self._bucket.remove(self._key(name) for name in replaced.keys() - places.keys())
        self._bucket.remove([self._journal])
        self._bucket.remove(self._key(places[name]) for name in moved)
        return {name: item for name, item in placed.items() if name in places}

    def _changes(self) -> bool:
        return self._places != {name: name for name in self._present}

    def _marked(self, shards: Mapping[str, Object]) -> set[str]:
        return {*self._content_keys(shards)}

    def _content_keys(self, shards: Mapping[str, Object]) -> dict[str, str]:
        """Of those that are marked as ours."""
        keys = {}
        for name, mark in zip(
            shards, in_parallel(self._bucket.mark_of, shards.values()), strict=True
        ):
            owner, _, key = (mark or "").partition(".")
            if owner == self._mark(name):
                keys[name] = key
        return keys

    def _mark(self, name: str) -> str:
        """It depends on the URL, since a user's copy of a shard keeps the metadata."""
        return key_of(f"{self._bucket.url}/{self._key(name)}")

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}"

    def _by_name(self, objects: Mapping[str, Object]) -> dict[str, Object]:
        named = {key.removeprefix(f"{self._prefix}/"): item for key, item in objects.items()}
        return {
            name: item
            for name, item in named.items()
            if not _is_bookkeeping(name) and posixpath.basename(name) != FINDER_FILE
        }

    def _refusal(self, others: set[str]) -> Exception:
        return not_our_shard(f"{self._bucket.url}/{self._prefix}", min(others))

    def _read_old_list(self) -> set[str]:
        """The names that an earlier release listed beside the prefix, in place of marks."""
        try:
            return set(json.loads(self._bucket.read(self._old_list) or b"[]"))
        except (Refused, ValueError, TypeError):
            return set()

    def _remove_old_list(self) -> None:
        if self._read_old_list():
            with suppress(Refused):
                self._bucket.remove([self._old_list])
