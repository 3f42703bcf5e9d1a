"""Local copies of URLs: fetched before a command's work, and published after it."""

import glob
import posixpath
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from tallygram.command.errors import InputError
from tallygram.command.urls import as_named
from tallygram.remote.buckets import Bucket, Object, in_parallel, is_plain_key
from tallygram.remote.faults import Changed, Denied
from tallygram.remote.handles import BucketHandle, RemoteFile
from tallygram.remote.late_downloads import share_bucket, source_of
from tallygram.remote.shards import ShardPrefix, published_under
from tallygram.remote.stored_folders import CLAIM, named_tables, publish_folder, run_of, tables_of
from tallygram.store.deferred_files import defer_files
from tallygram.store.files import file_checksum
from tallygram.store.folders import DRAFT_FOLDER, MANIFEST

_TELLING = {MANIFEST, "_delta_log"}


class LocalCopies:
    """Every path given to it lies under `root`, and stands for a URL."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._buckets: dict[str, Bucket] = {}
        self._fetched: dict[Path, tuple[Object, str]] = {}  # with its checksum
        self._tables: dict[Path, set[str] | None] = {}  # that each fetched manifest names
        self._listed: dict[Path, Object] = {}
        self._deferred_runs: set[Path] = set()
        self.shard_prefixes: dict[Path, ShardPrefix] = {}  # of the outputs

    def locate(self, path: Path) -> tuple[Bucket, str]:
        scheme, name, *key = path.relative_to(self._root).parts
        if (url := f"{scheme}//{name}") not in self._buckets:
            self._buckets[url] = Bucket(url)
            share_bucket(self._root / url, self._buckets[url])
        return self._buckets[url], "/".join(key)

    def objects(self, path: Path, is_output: bool = False) -> dict[str, Object]:
        """What a file's name, a prefix or a glob takes in."""
        bucket, key = self.locate(path)
        item, denial = None, None
        try:
            item = bucket.find(key) if key else None
        except Denied as error:  # a policy for corpus/* says so of the key corpus
            denial = error
        if item and item.size:
            return {key: item}
        try:
            found = _files_at(bucket, key)
        except Denied:
            if not item:
                raise
            found = {}
        if item and not found:  # an empty file, and no marker of a folder
            return {key: item}
        if denial and not (found or is_output or _is_glob(key)):
            raise denial
        return found

    def fetch(self, path: Path, is_output: bool = False, defer_runs: bool = False) -> None:
        """Copy what the path takes in. With `defer_runs`, a report's runs wait to be read."""
        self._fetch_objects(self.locate(path)[0], self.objects(path, is_output), defer_runs)

    def list_only(self, path: Path) -> None:
        """Show what the path takes in as empty files, which `remote_file` leads to."""
        bucket, found = self.locate(path)[0], self.objects(path)
        # These say whether the files beside them are to be read.
        telling = {key: item for key, item in found.items() if _TELLING & {*key.split("/")}}
        self._fetch_objects(bucket, telling, defer_runs=False)
        for key, item in found.items():
            file = self._root / bucket.url / key
            self._listed.setdefault(file, item)
            if file not in self._fetched:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()

    def remote_file(self, file: Path) -> RemoteFile:
        return RemoteFile(BucketHandle(self.locate(file)[0]), self._listed[file])

    def _fetch_objects(self, bucket: Bucket, found: dict[str, Object], defer_runs: bool) -> None:
        top = self._root / bucket.url
        self._listed |= {top / key: item for key, item in found.items()}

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
        needed_now = []
        runs: dict[str, dict[str, dict[str, Any]]] = {}
        for key in filter(is_current, found):
            run = run_of(key) if defer_runs else None
            if run and self._tables.get((top / run).parents[1] / MANIFEST):
                runs.setdefault(run, {})[key.removeprefix(f"{run}/")] = source_of(
                    bucket, found[key]
                )
            else:
                needed_now.append(key)
        in_parallel(download, needed_now)
        for run, objects in runs.items():
            defer_files(top / run, objects)
            self._deferred_runs.add(top / run)

    def prepare(self, kind: str, path: Path) -> None:
        """Show an output's present state, as far as the work can depend on it."""
        bucket, key = self.locate(path)
        if not key and kind in ("file", "shards"):
            raise InputError(f"{as_named(path)} is a whole bucket; name a place inside it")
        bucket.require_credentials()
        if kind == "file":
            return
        objects = self.objects(path, is_output=True)
        found = {self._root / bucket.url / name for name in objects}
        if path in found:
            raise InputError(f"{as_named(path)} is a file; the output is a folder, so rename one")
        if kind == "shards":
            self.shard_prefixes[path] = ShardPrefix(bucket, key)
            self.shard_prefixes[path].our_shards()
        elif path / MANIFEST in found or any(path / DRAFT_FOLDER in f.parents for f in found):
            self._fetch_objects(bucket, objects, defer_runs=True)
        else:
            # Empty files get the place refused as well as a download would.
            for file in found - self._fetched.keys():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()

    def publish_stored(self, path: Path) -> None:
        """Publish a folder that has a manifest."""
        bucket, key = self.locate(path)
        if path.exists():
            files = filter(self._has_changed, filter(Path.is_file, path.rglob("*")))
            changed = {self.locate(file)[1]: file for file in files}
            seen, _ = self._fetched.get(path / MANIFEST, (None, ""))
            tables = self._tables.get(path / MANIFEST) or set()
            listed = [item for file, item in self._listed.items() if file.is_relative_to(path)]
            publish_folder(bucket, key, changed, seen, tables, listed)

    def publish_together(self, paths: list[Path]) -> None:
        """Publish files and folders of shards. No folder has its _SUCCESS while any is changing."""
        folders = [shards for shards in self.shard_prefixes.values() if shards.has_proposal]
        files = [path for path in paths if path.is_file() and not self._is_stored(path)]
        changes = [shards.settle() for shards in folders]
        if files or any(changes):
            for shards in folders:
                shards.unmark()
        for shards in folders:
            shards.publish()
        for path in files:
            bucket, key = self.locate(path)
            bucket.remember(bucket.upload(path, key), path, with_content=False)
        for shards in folders:
            shards.confirm()
        for shards in folders:
            shards.mark()

    def discard_drafts(self) -> None:
        for shards in self.shard_prefixes.values():
            shards.discard()

    def _is_stored(self, file: Path) -> bool:
        """Whether the store is known to have this content already."""
        bucket, key = self.locate(file)
        try:
            item = bucket.find(key)
        except Denied:  # the credentials may be for writing alone
            return False
        return item is not None and bucket.known_checksum(item) == file_checksum(file)

    def _has_changed(self, file: Path) -> bool:
        if not self._deferred_runs.isdisjoint(file.parents):
            return False  # a stored run never changes
        return file not in self._fetched or self._fetched[file][1] != file_checksum(file)


def _files_at(bucket: Bucket, key: str) -> dict[str, Object]:
    """The objects under a prefix, or else those that a glob may match."""

    def matches() -> dict[str, Object]:
        found = published_under(bucket, key)
        if found or not _is_glob(key):
            return found
        prefix = "/".join(takewhile(lambda part: not _is_glob(part), key.split("/")))
        return {n: o for n, o in published_under(bucket, prefix).items() if _may_match(n, key)}

    found = matches()
    # A listing is no snapshot. A report's is long, but holds if its manifest is still the same.
    manifest = found.get(posixpath.join(key, MANIFEST))
    if manifest and any(map(run_of, found)):
        current = bucket.find(manifest.key)
        if current is None or current.etag != manifest.etag:
            raise Changed
    elif matches() != found:
        raise Changed
    folders = {str(above) for name in found for above in PurePosixPath(name).parents}
    # Some tools mark a folder by an empty object of the same name.
    files = {name: item for name, item in found.items() if item.size or name not in folders}
    unfit = [name for name in files if name in folders or not is_plain_key(name)]
    if unfit:
        raise InputError(
            f"{bucket.url}/{unfit[0]} cannot be read as a file, since its key has //, . or .. in "
            "it, or is a folder's too; rename it, or give a glob that leaves it out"
        )
    return files


def _is_glob(key: str) -> bool:
    return glob.escape(key) != key


def _may_match(key: str, pattern: str) -> bool:
    """Never false for a match. The local glob has the last word."""
    if {"_delta_log", ".hoodie"} & {*key.split("/")}:
        return True  # these tell whether the files beside them can be trusted
    if "**" in pattern:
        loose = pattern.replace("**/", "*")
        return fnmatchcase(key, loose) or fnmatchcase(key, f"{loose}/*")
    parts, wanted = key.split("/"), pattern.split("/")
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))
