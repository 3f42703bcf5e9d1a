"""One bucket of an object store: requests with retries, and transfers through the cache."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import obstore
from obstore.store import from_url

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.passing_faults import retried
from tallygram.command.runner import Item, Result
from tallygram.remote.aws import Address, S3Access
from tallygram.remote.faults import (
    KEYS_ADVICE,
    STORE_ERRORS,
    Changed,
    Refused,
    Unanswered,
    explained,
)
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import cache_entry, finished_note, install
from tallygram.store.files import file_checksum
from tallygram.store.outputs import link_or_copy

_MARK = "tallygram"  # its name in an object's metadata
_TRANSFERS = 8
_PART_BYTES = 5 << 20
_MOST_PARTS = 9000  # S3 takes 10,000
_MOST_DELETES = 1000  # in one request to S3
_LARGEST_COPY = 5 * 10**9  # that S3 makes by itself


@dataclass(frozen=True)
class Object:
    key: str
    size: int
    etag: str | None
    time: float
    version: str | None = None


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        return list(pool.map(work, items))


class Bucket:
    def __init__(self, url: str, address: Address | None = None) -> None:
        """`address` is where another process found the bucket, whatever this one's settings."""
        self.url, self.id = url, secrets.token_hex(8)
        self._s3 = S3Access(url, address) if url.startswith("s3:") else None
        self.address = self._s3.address if self._s3 else None
        self._signed = self._s3 is None or self._s3.signed
        self._marks: dict[Object, str | None] = {}
        options = self._s3.store_options() if self._s3 else {}
        # The default limit is 30 s for a whole transfer, which a large shard would exceed.
        limits = {"timeout": "1d", "read_timeout": "120s"}
        options["client_options"] = options.get("client_options", {}) | limits
        self._store = self._ask("", lambda: from_url(url, **options))

    def require_credentials(self) -> None:
        """Refuse an output before the work, since even a public bucket is only there to be read."""
        if not self._signed:
            raise InputError(f"no credentials for {self.url}; {KEYS_ADVICE}")

    def under(self, prefix: str) -> dict[str, Object]:
        """The files in a folder, without the empty objects by which tools mark folders."""
        if s3 := self._s3:
            listed = self._ask(prefix, lambda: s3.listing(prefix and f"{prefix}/"))
            found = [
                Object(
                    each["Key"], each["Size"], each.get("ETag"), each["LastModified"].timestamp()
                )
                for each in listed
            ]
        else:
            metas = self._ask(prefix, lambda: obstore.list(self._store, prefix or None).collect())
            # Here a marker has lost its final /, and so is an empty object that cannot be found.
            found = [item for item in map(_object, metas) if item.size or self.find(item.key)]
        return {o.key: o for o in found if o.size or not o.key.endswith(("/", "_$folder$"))}

    def find(self, key: str) -> Object | None:
        return self._if_present(key, lambda: _object(obstore.head(self._store, key)))

    def read(self, key: str) -> bytes | None:
        return self._if_present(key, lambda: bytes(obstore.get(self._store, key).bytes()))

    def _if_present(self, key: str, request: Callable[[], Result]) -> Result | None:
        try:
            return self._ask(key, request)
        except Changed:
            return None
        except Refused:
            # S3 may deny a key that is only missing, and gives no reason for refusing a HEAD.
            # A listing settles the first, or fails with the reason.
            if s3 := self._s3:
                first = self._ask(key, lambda: s3.listing(key, most=1))
                if not first or first[0]["Key"] != key:
                    return None
            raise

    def mark_of(self, item: Object) -> str | None:
        """The mark that the object was uploaded with. Raises Changed if it is another by now."""
        if item not in self._marks and is_plain_key(item.key):
            options: Any = {"head": True, "if_match": item.etag}
            got = self._ask(item.key, lambda: obstore.get(self._store, item.key, options=options))
            self._marks[item] = got.attributes.get(_MARK)
        return self._marks.get(item)

    def write(self, key: str, data: bytes, mode: Any = "overwrite") -> Object:
        put = self._ask(key, lambda: obstore.put(self._store, key, data, mode=mode))
        return Object(key, len(data), put["e_tag"], 0)

    def write_over(self, key: str, data: bytes, seen: Object | None) -> Object:
        """Raises Changed unless the object is still the one that was seen."""
        if seen is None:
            return self.write(key, data, "create")
        # GCS's condition is the version, which no listing gives.
        current = self.find(key)
        if current is None or current.etag != seen.etag:
            raise Changed
        known = {"e_tag": current.etag, "version": current.version}
        return self.write(key, data, {name: value for name, value in known.items() if value})

    def copy(self, item: Object, target: str) -> None:
        if item.size <= _LARGEST_COPY:
            self._ask(target, lambda: obstore.copy(self._store, item.key, target))
        else:
            with scratch_folder() as scratch:
                self.stream_to(item, scratch / "object")
                self.upload(scratch / "object", target, self.mark_of(item))

    def remove(self, keys: Iterable[str]) -> None:
        def remove_batch(batch: list[str]) -> None:
            with suppress(Changed):
                self._ask(batch[0], lambda: obstore.delete(self._store, batch))

        # In other stores, a key that is gone already would end its batch.
        size, listed = _MOST_DELETES if self._s3 else 1, list(keys)
        in_parallel(remove_batch, (listed[at : at + size] for at in range(0, len(listed), size)))

    def upload(self, file: Path, key: str, mark: str | None = None) -> Object:
        size = file.stat().st_size
        part = max(_PART_BYTES, size // _MOST_PARTS)
        options: dict[str, Any] = {"chunk_size": part, "max_concurrency": 2}
        if mark:
            options["attributes"] = {_MARK: mark}
        put = self._ask(key, lambda: obstore.put(self._store, key, file, **options))
        return Object(key, size, put["e_tag"], 0)

    def stream_to(self, item: Object, file: Path) -> None:
        """Download past the cache. Raises Changed if the object is no longer this one."""

        def stream() -> None:
            got = obstore.get(self._store, item.key, options={"if_match": item.etag})
            with file.open("wb") as copy:
                copy.writelines(got.stream(1 << 20))

        file.parent.mkdir(parents=True, exist_ok=True)
        if item.size:
            self._ask(item.key, stream)
        else:
            file.write_bytes(b"")

    def download(self, item: Object, file: Path) -> str:
        """As `stream_to`, through the cache. Returns the checksum."""
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        entry, checksum = self._entry(item), self.known_checksum(item)
        with suppress(FileNotFoundError):
            link_or_copy(entry / "object", file)
        if not (checksum and file.exists() and file_checksum(file) == checksum):
            file.unlink(missing_ok=True)
            shutil.rmtree(entry, ignore_errors=True)
            self.stream_to(item, file)
            checksum = self.remember(item, file)
        os.utime(file, (item.time, item.time))
        return checksum

    def known_checksum(self, item: Object) -> str | None:
        return (finished_note(self._entry(item)) or {}).get("checksum_of_object")

    def remember(self, item: Object, file: Path, with_content: bool = True) -> str:
        """Note in the cache that the file is this object's content, and return its checksum."""
        checksum, entry = file_checksum(file), self._entry(item)
        if item.etag:
            with tempfile.TemporaryDirectory(dir=entry.parent) as draft:
                if with_content:
                    link_or_copy(file, Path(draft, "object"))
                install(Path(draft), entry, {"checksum_of_object": checksum})
        return checksum

    def _entry(self, item: Object) -> Path:
        return cache_entry("object", f"{self.url}/{item.key}", item.etag, item.size)

    def _ask(self, key: str, request: Callable[[], Result]) -> Result:
        """Make a request, with retries, and turn its errors into ours."""
        url = f"{self.url}/{key}"

        def attempt() -> Result:
            if self._s3 and self._signed:
                self._s3.current_keys()  # here, since obstore would hide why they cannot be renewed
            try:
                return request()
            except STORE_ERRORS as error:
                if isinstance(error, OSError) and error.errno:
                    raise  # of the local disk
                fault = explained(error, url, self._signed)
            raise fault

        try:
            return retried(attempt)
        except Unanswered as error:
            raise TallygramError(
                f"{url}: {error.strerror}; check the endpoint and the network, and run again"
            ) from None


def is_plain_key(key: str) -> bool:
    """Whether a key can be a file's path."""
    return not ({"", ".", ".."} & {*key.split("/")} or re.search(r"[\x00-\x1f\x7f]", key))


def _object(meta: Any) -> Object:
    time = meta["last_modified"].timestamp()
    return Object(meta["path"], meta["size"], meta["e_tag"], time, meta["version"])
