"""Local stand-ins for URLs: fetched before a command's work, and published after it."""

import glob
import posixpath
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath

from tallygram.errors import InputError
from tallygram.remote.buckets import Bucket, Changed, Object, in_parallel
from tallygram.remote.shards import claimed_shards, publish_shards, published_under
from tallygram.remote.stored_folders import CLAIM, named_tables, publish_folder, tables_of
from tallygram.settings.urls import as_named
from tallygram.store.files import file_checksum
from tallygram.store.folders import MANIFEST, WORKSHOP
from tallygram.store.shard_folders import claim_shards


class StandIns:
    """Every path given to it lies under `root`, and stands for a URL."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._buckets: dict[str, Bucket] = {}
        self._fetched: dict[Path, tuple[Object, str]] = {}  # with its checksum
        self._tables: dict[Path, set[str] | None] = {}  # that each fetched manifest names

    def locate(self, path: Path) -> tuple[Bucket, str]:
        scheme, name, *key = path.relative_to(self._root).parts
        if (url := f"{scheme}//{name}") not in self._buckets:
            self._buckets[url] = Bucket(url)
        return self._buckets[url], "/".join(key)

    def objects(self, path: Path) -> dict[str, Object]:
        """What a file's name, a prefix or a glob takes in."""
        bucket, key = self.locate(path)
        if key and (item := bucket.find(key)):
            return {key: item}
        prefix, found = key, published_under(bucket, key)
        if not found and glob.escape(key) != key:
            prefix = "/".join(takewhile(lambda part: glob.escape(part) == part, key.split("/")))
            found = published_under(bucket, prefix)
        if published_under(bucket, prefix) != found:  # a listing is no snapshot
            raise Changed
        # Consoles make an empty object for each folder.
        folders = {str(above) for name in found for above in PurePosixPath(name).parents}
        return {
            name: item
            for name, item in found.items()
            if name not in folders and (prefix == key or _may_match(name, key))
        }

    def fetch(self, path: Path) -> None:
        bucket, _ = self.locate(path)
        top, found = self._root / bucket.url, self.objects(path)

        def download(key: str) -> None:
            if (file := top / key) not in self._fetched:
                self._fetched[file] = found[key], bucket.download(found[key], file)
                if file.name == MANIFEST:
                    self._tables[file] = named_tables(file.read_bytes())
            elif self._fetched[file][0].etag != found[key].etag:
                raise Changed

        def is_current(key: str) -> bool:
            if not (place := tables_of(key)):
                return True
            if (manifest := top / place[0] / MANIFEST) not in self._tables:
                return posixpath.join(place[0], CLAIM) not in found
            return (named := self._tables[manifest]) is None or place[1] in named

        in_parallel(download, [key for key in found if posixpath.basename(key) == MANIFEST])
        in_parallel(download, [*filter(is_current, found)])

    def prepare(self, kind: str, path: Path) -> None:
        """Show an output's present state, as far as the work can depend on it."""
        bucket, key = self.locate(path)
        if not key and kind in ("file", "shards"):
            raise InputError(f"{as_named(path)} is a whole bucket; name a place inside it")
        if kind == "file":
            return
        found = {self._root / bucket.url / name for name in self.objects(path)}
        if kind == "shards":
            path.parent.mkdir(parents=True, exist_ok=True)
            claim_shards(path, claimed := claimed_shards(bucket, key))
            others = found - {path / name for name in claimed}
            others = {file for file in others if file.name != ".DS_Store"}
        else:
            ours = path / MANIFEST in found or any(path / WORKSHOP in f.parents for f in found)
            others = set() if ours else found
        if not others:
            self.fetch(path)
        # Empty files get the place refused as well as a download would.
        for file in others - self._fetched.keys():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()

    def publish(self, kind: str, path: Path) -> None:
        bucket, key = self.locate(path)
        if not path.exists():
            return
        if kind == "file":
            bucket.remember(bucket.upload(path, key), path)
        elif kind == "shards":
            publish_shards(bucket, key, path)
        else:
            files = filter(self._has_changed, filter(Path.is_file, path.rglob("*")))
            changed = {self.locate(file)[1]: file for file in files}
            seen, _ = self._fetched.get(path / MANIFEST, (None, ""))
            publish_folder(bucket, key, changed, seen, self._tables.get(path / MANIFEST) or set())

    def _has_changed(self, file: Path) -> bool:
        return file not in self._fetched or self._fetched[file][1] != file_checksum(file)


def _may_match(key: str, pattern: str) -> bool:
    """Never false for a match. The local glob has the last word."""
    if {"_delta_log", ".hoodie"} & {*key.split("/")}:
        return True  # these tell whether the files beside them can be trusted
    if "**" in pattern:
        return fnmatchcase(key, pattern.replace("**/", "*") + "*")
    parts, wanted = key.split("/"), pattern.split("/")
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))
