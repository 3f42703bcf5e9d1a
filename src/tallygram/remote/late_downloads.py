"""Downloading the files that a local copy deferred, in whichever process first reads them."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from tallygram.command.errors import TallygramError
from tallygram.command.urls import as_named
from tallygram.remote.buckets import Bucket, Object, in_parallel
from tallygram.remote.faults import Changed

# Opening a bucket may ask for credentials, so a command's downloads share the one that it opened.
_OPEN_BUCKETS: WeakValueDictionary[Path, Bucket] = WeakValueDictionary()


class Vanished(Changed, TallygramError):
    """A command starts again on this. To a Python object that outlasts one, it is an error."""


def share_bucket(top: Path, bucket: Bucket) -> None:
    """Have downloads into `top`, the bucket's local copy, use it for as long as it is open."""
    _OPEN_BUCKETS[top] = bucket


def source_of(bucket: Bucket, item: Object) -> dict[str, Any]:
    """What another process needs to download the object, beside credentials of its own."""
    return {"address": bucket.address, "object": vars(item)}


def download_files(files: Mapping[Path, Mapping[str, Any]]) -> None:
    """Download each file, given what `source_of` said of it."""
    downloads = []
    for file, source in files.items():
        item = Object(**source["object"])
        top = file.parents[item.key.count("/")]
        bucket = _OPEN_BUCKETS.get(top) or Bucket(as_named(top), source["address"])
        share_bucket(top, bucket)
        downloads.append((bucket, item, file))
    in_parallel(lambda each: _download(*each), downloads)


def _download(bucket: Bucket, item: Object, file: Path) -> None:
    # Another task may be reading or fetching the same file, so it arrives whole.
    draft = file.with_name(f".{secrets.token_hex(8)}")
    try:
        bucket.download(item, draft)
        draft.replace(file)
    except Changed:
        raise Vanished(
            f"{as_named(file)} was removed or replaced after its report was opened; "
            "open the report again"
        ) from None
    finally:
        draft.unlink(missing_ok=True)
