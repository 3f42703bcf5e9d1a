"""Models, reports and the like in a store. A conditional put of the manifest publishes them."""

import json
import posixpath
import re
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from tallygram.remote.buckets import Bucket, Object, in_parallel
from tallygram.remote.faults import Changed
from tallygram.store.folders import DRAFT_FOLDER, MANIFEST

# Marks a prefix as ours while its first tables arrive, before there is a manifest.
CLAIM = f"{DRAFT_FOLDER}/claimed"

_TABLES = re.compile(r"(?:(.*?)/)??(tables-[0-9a-f]{24}|runs/\d{8}T[^/]+)/.*", re.S)
# Readers hold no lock, and a writer's tables arrive before its manifest.
_KEPT_SECONDS = 24 * 3600


def tables_of(key: str) -> tuple[str, str] | None:
    """The stored folder and the tables that this key would belong to."""
    match = _TABLES.fullmatch(key)
    return (match[1] or "", match[2]) if match else None


def run_of(key: str) -> str | None:
    """The folder of the report's run that this key would belong to."""
    place = tables_of(key)
    return posixpath.join(*place) if place and place[1].startswith("runs/") else None


def named_tables(manifest: bytes | None) -> set[str] | None:
    """None if the manifest is none of ours."""
    try:
        content = json.loads(manifest or b"")
        if content["format"].startswith("tallygram-"):
            return {each["tables"] for each in content.get("runs", [content])}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    return None


def publish_folder(
    bucket: Bucket,
    prefix: str,
    changed: Mapping[str, Path],
    seen: Object | None,
    seen_tables: set[str],
    seen_objects: Collection[Object],
) -> None:
    """Upload the `changed` files, given by key, and remove the tables that have expired.

    `seen` is the manifest that the work began from, and `seen_objects` were listed with it.
    """
    files, key = dict(changed), posixpath.join(prefix, MANIFEST)
    manifest = files.pop(key, None)

    def upload(key: str) -> None:
        bucket.remember(bucket.upload(files[key], key), files[key])

    if manifest and not seen:
        bucket.write(posixpath.join(prefix, CLAIM), b"")
    in_parallel(upload, filter(tables_of, files))
    in_parallel(upload, [each for each in files if not tables_of(each)])
    if not manifest:
        return
    ours = manifest.read_bytes()
    current = named_tables(ours) or set()
    new_runs = {name for name in current - seen_tables if name.startswith("runs/")}
    try:
        bucket.remember(bucket.write_over(key, ours, seen), manifest)
    except Changed:
        # A put whose answer was lost is sent again, and then conflicts with itself.
        theirs = bucket.read(key)
        if theirs != ours and not new_runs & (named_tables(theirs) or set()):
            bucket.remove(k for k in files if (found := tables_of(k)) and found[1] in new_runs)
            raise
        return

    def has_expired(item: Object) -> bool:
        folder, tables = tables_of(item.key) or (None, "")
        if folder != prefix or tables in current:
            return False
        if tables in seen_tables:
            return tables.startswith("runs/")  # which `forget` was asked to remove
        return time.time() - item.time > _KEPT_SECONDS

    # A run's folder is written once, so a report's long listing need not be made again. A model's
    # old tables may have been uploaded anew since.
    is_report = any(name.startswith("runs/") for name in seen_tables)
    objects = seen_objects if is_report else bucket.under(prefix).values()
    bucket.remove(item.key for item in objects if has_expired(item))
