"""Places in an object store, in a form that can be sent to a worker.

A worker uses the sender's endpoint and region, and credentials of its own.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from tallygram.remote.aws import Address
from tallygram.remote.buckets import Bucket, Object
from tallygram.remote.faults import Changed

# Opening a bucket may ask for credentials, so a command's tasks share the one that it opened.
_OPEN_BUCKETS: WeakValueDictionary[str, Bucket] = WeakValueDictionary()


class BucketHandle:
    def __init__(self, bucket: Bucket) -> None:
        self._opened: Bucket | None = bucket
        self._url, self._address, self._id = bucket.url, bucket.address, bucket.id
        _OPEN_BUCKETS[bucket.id] = bucket

    def __getstate__(self) -> dict[str, Address | str | None]:
        return vars(self) | {"_opened": None}

    @property
    def bucket(self) -> Bucket:
        if self._opened is None:
            self._opened = _OPEN_BUCKETS.get(self._id) or Bucket(self._url, self._address)
            _OPEN_BUCKETS[self._id] = self._opened
        return self._opened


@dataclass(frozen=True)
class RemoteFile:
    """An object as it was listed."""

    handle: BucketHandle
    item: Object

    def download(self, file: Path) -> None:
        """Raises Changed if the object is another by now."""
        self.handle.bucket.stream_to(self.item, file)


@dataclass(frozen=True)
class Upload:
    """Where a shard's draft goes."""

    handle: BucketHandle
    key: str
    mark: str

    def send(self, file: Path) -> None:
        self.handle.bucket.upload(file, self.key, self.mark)


@dataclass(frozen=True)
class SharedPrefix:
    """See SharedFiles."""

    handle: BucketHandle
    prefix: str

    def put(self, file: Path, name: str) -> None:
        self.handle.bucket.upload(file, f"{self.prefix}/{name}")

    def get(self, name: str, target: Path) -> bool:
        bucket = self.handle.bucket
        item = bucket.find(f"{self.prefix}/{name}")
        try:
            if item:
                bucket.stream_to(item, target)
        except Changed:  # another run has just put the same again
            return self.get(name, target)
        return item is not None

    def remove(self, folder: str, older_than: float) -> None:
        bucket, own = self.handle.bucket, f"{self.prefix}/{folder}/"
        bucket.remove(
            key
            for key, item in bucket.under(self.prefix).items()
            if key.startswith(own) or time.time() - item.time > older_than
        )
