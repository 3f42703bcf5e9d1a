"""One bucket of an object store: credentials, retries, and transfers through the cache."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import obstore
from obstore import exceptions
from obstore.store import from_url

from tallygram.errors import InputError, TallygramError
from tallygram.passing_faults import retried
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import cache_entry, finished_note, install
from tallygram.store.files import file_checksum
from tallygram.store.outputs import link_or_copy

Item = TypeVar("Item")
Result = TypeVar("Result")

_TRANSFERS = 8
_PART_BYTES = 5 << 20
_MOST_PARTS = 9000  # S3 takes 10,000
_LARGEST_COPY = 5 * 10**9  # that S3 makes by itself


class Changed(Exception):
    """Another writer came between, so the work must start again from the new state."""


class _Unanswered(OSError):
    """A fault of the store or the network, which may pass."""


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
    def __init__(self, url: str) -> None:
        self.url = url
        options = _s3_options(url) if url.startswith("s3:") else {}
        # The default limit is 30 s for a whole transfer, which a large shard would exceed.
        limits = {"timeout": "1d", "read_timeout": "120s"}
        options["client_options"] = options.get("client_options", {}) | limits
        self._store = self._ask("", lambda: from_url(url, **options))

    def under(self, prefix: str) -> dict[str, Object]:
        found = self._ask(prefix, lambda: obstore.list(self._store, prefix or None).collect())
        return {each["path"]: _object(each) for each in found}

    def find(self, key: str) -> Object | None:
        with suppress(Changed):
            return _object(self._ask(key, lambda: obstore.head(self._store, key)))
        return None

    def read(self, key: str) -> bytes | None:
        with suppress(Changed):
            return bytes(self._ask(key, lambda: obstore.get(self._store, key).bytes()))
        return None

    def write(self, key: str, data: bytes, mode: Any = "overwrite") -> Object:
        put = self._ask(key, lambda: obstore.put(self._store, key, data, mode=mode))
        return Object(key, len(data), put["e_tag"], 0)

    def write_over(self, key: str, data: bytes, seen: Object | None) -> Object:
        """Raises Changed unless the object is still the one that was seen."""
        marks = {"e_tag": seen.etag, "version": seen.version} if seen else {}
        mode = {name: mark for name, mark in marks.items() if mark} if seen else "create"
        return self.write(key, data, mode)

    def copy(self, item: Object, target: str) -> None:
        if item.size <= _LARGEST_COPY:
            self._ask(target, lambda: obstore.copy(self._store, item.key, target))
        else:
            with scratch_folder() as scratch:
                self.download(item, scratch / "object")
                self.upload(scratch / "object", target)

    def remove(self, keys: Iterable[str]) -> None:
        def remove_one(key: str) -> None:
            with suppress(Changed):
                self._ask(key, lambda: obstore.delete(self._store, key))

        in_parallel(remove_one, keys)

    def upload(self, file: Path, key: str) -> Object:
        size = file.stat().st_size
        part = max(_PART_BYTES, size // _MOST_PARTS)
        put = self._ask(
            key, lambda: obstore.put(self._store, key, file, chunk_size=part, max_concurrency=2)
        )
        return Object(key, size, put["e_tag"], 0)

    def download(self, item: Object, file: Path) -> str:
        """Returns the checksum. Raises Changed if the object is no longer this one."""

        def stream() -> None:
            got = obstore.get(self._store, item.key, options={"if_match": item.etag})
            with file.open("wb") as copy:
                copy.writelines(got.stream(1 << 20))

        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        entry, checksum = self._entry(item), self.known_checksum(item)
        with suppress(FileNotFoundError):
            link_or_copy(entry / "object", file)
        if not (checksum and file.exists() and file_checksum(file) == checksum):
            file.unlink(missing_ok=True)
            shutil.rmtree(entry, ignore_errors=True)
            self._ask(item.key, stream) if item.size else file.touch()
            checksum = self.remember(item, file)
        os.utime(file, (item.time, item.time))
        return checksum

    def known_checksum(self, item: Object) -> str | None:
        return (finished_note(self._entry(item)) or {}).get("checksum_of_object")

    def remember(self, item: Object, file: Path) -> str:
        """Keep the file in the cache as this object's content, and return its checksum."""
        checksum, entry = file_checksum(file), self._entry(item)
        if item.etag:
            with tempfile.TemporaryDirectory(dir=entry.parent) as draft:
                link_or_copy(file, Path(draft, "object"))
                install(Path(draft), entry, {"checksum_of_object": checksum})
        return checksum

    def _entry(self, item: Object) -> Path:
        return cache_entry("object", f"{self.url}/{item.key}", item.etag, item.size)

    def _ask(self, key: str, request: Callable[[], Result]) -> Result:
        """The store's own words are never passed on, since they may repeat a key or a token."""
        url = f"{self.url}/{key}"

        def attempt() -> Result:
            try:
                return request()
            except (exceptions.BaseError, OSError, ValueError) as error:
                if isinstance(error, OSError) and error.errno:
                    raise  # of the local disk
                fault = _explained(error, url)
            raise fault

        try:
            return retried(attempt)
        except _Unanswered as error:
            raise TallygramError(
                f"{url}: {error.strerror}; check the endpoint and the network, and run again"
            ) from None


def _explained(error: Exception, url: str) -> Exception:
    text = str(error)
    status = int(found[1]) if (found := re.search(r"status code: (\d{3})", text)) else 0
    if "NoSuchBucket" in text:
        return InputError(f"the bucket of {url} does not exist; check its name, or create it")
    stale = FileNotFoundError | exceptions.PreconditionError | exceptions.AlreadyExistsError
    if isinstance(error, stale):
        return Changed()
    denied = exceptions.PermissionDeniedError | exceptions.UnauthenticatedError
    if isinstance(error, denied) or status in (401, 403):
        return InputError(f"access to {url} is denied; check the credentials and their rights")
    if "redirect" in text.lower() or (300 <= status < 500 and status not in (408, 429)):
        return InputError(f"the store refused {url}; check the region and the endpoint")
    if not isinstance(error, exceptions.GenericError | OSError):
        return InputError(f"cannot use {url}; check its objects' names and the store's settings")
    return _Unanswered(errno.EIO, f"the store answered {status}" if status else "no answer")


def _s3_options(url: str) -> dict[str, Any]:
    """botocore alone looks for credentials: obstore would ignore AWS_EC2_METADATA_DISABLED."""
    from botocore.configprovider import ConfiguredEndpointProvider
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    def current_keys() -> dict[str, Any]:
        keys = credentials.get_frozen_credentials()
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(UTC) + timedelta(minutes=10),
        }

    advice = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile in AWS_PROFILE"
    try:
        session = Session()
        if (credentials := session.get_credentials()) is None:
            raise InputError(f"no credentials for {url}; {advice}")
        current_keys()
        profile = session.get_scoped_config()
        endpoint = ConfiguredEndpointProvider(session.full_config, profile, "s3").provide()
        region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
    except (BotoCoreError, ClientError) as error:
        raise InputError(f"no credentials for {url} ({type(error).__name__}); {advice}") from None
    return {
        "config": {key: v for key, v in {"endpoint": endpoint, "region": region}.items() if v},
        "client_options": {"allow_http": True} if str(endpoint).startswith("http:") else {},
        "retry_config": {"max_retries": 3},
        "credential_provider": current_keys,
    }


def _object(meta: Any) -> Object:
    time = meta["last_modified"].timestamp()
    return Object(meta["path"], meta["size"], meta["e_tag"], time, meta["version"])
