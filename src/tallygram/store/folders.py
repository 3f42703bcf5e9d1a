"""Models, reports and other stored folders: opening them, and publishing into them atomically.

Tables lie in subfolders that never change, and manifest.json names the current ones. Replacing
that one file is the publication, so a reader gets the old tables or the new, never a mixture.
"""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tallygram.command.errors import InputError
from tallygram.command.passing_faults import may_pass
from tallygram.command.runner import in_threads
from tallygram.command.version import VERSION
from tallygram.store.faults import naming_faults
from tallygram.store.files import flush_to_disk, key_of
from tallygram.store.locks import create_locked, remove_unless_in_use
from tallygram.store.outputs import put_in_place

FORMAT_VERSION = 1
# Only of a model that holds a tokenizer's file, so that earlier releases still read the others.
SUBWORD_FORMAT_VERSION = 2
# Of a report whose runs store only the tables that they fill.
REPORT_FORMAT_VERSION = 3
# Of a model with --vocab-size, which earlier releases would score by the wrong number of words.
SIZED_FORMAT_VERSION = 3
NEWEST_FORMAT_VERSION = 3
MANIFEST = "manifest.json"
VIEWS = "views.sql"
VECTOR_SET = "vector-set"
COUNTS = "count-table"
INDEX = "corpus-index"
# Holds a writer's lock and unfinished tables, and marks a folder as ours before its first manifest.
DRAFT_FOLDER = ".tallygram"
_FLUSHES_AT_ONCE = 8

Manifest = dict[str, Any]


def kind_of(folder: Path) -> str | None:
    """Such as `model` or `report`, or None for a folder without a manifest of ours."""
    try:
        declared = json.loads((folder / MANIFEST).read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        if may_pass(error):
            raise
        return None
    ours = isinstance(declared, str) and declared.startswith("tallygram-")
    return declared.removeprefix("tallygram-") if ours else None


def read_manifest(folder: Path, kind: str) -> Manifest:
    path = folder / MANIFEST
    if not folder.exists():
        raise InputError(f"{folder} does not exist; give the folder of a {kind}")
    if not path.is_file():
        raise InputError(f"{folder} is not a tallygram {kind}: it holds no {MANIFEST}")
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        declared, version = manifest["format"], int(manifest["format_version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f"{path} is damaged, or tallygram did not write it; restore the {kind} or make it again"
        ) from None
    if declared != f"tallygram-{kind}":
        raise InputError(f"{folder} is not a tallygram {kind}: its manifest says {declared!r}")
    _refuse_newer(folder, version)
    if manifest.pop("checksum", None) != key_of(manifest):
        raise InputError(
            f"{path} is damaged or was edited: its checksum does not match; "
            f"restore the {kind} or make it again"
        )
    return manifest


def _refuse_newer(folder: Path, version: object) -> None:
    if isinstance(version, int) and version > NEWEST_FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, newer than the {NEWEST_FORMAT_VERSION} that "
            f"tallygram {VERSION} reads; upgrade tallygram"
        )


def seal(kind: str, content: Manifest) -> Manifest:
    """`content` with the fields that every manifest has."""
    manifest = {
        "format": f"tallygram-{kind}",
        "format_version": REPORT_FORMAT_VERSION if kind == "report" else FORMAT_VERSION,
        "tallygram_version": VERSION,
        "created_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
        **content,
    }
    manifest = json.loads(json.dumps(manifest))
    return {**manifest, "checksum": key_of(manifest)}


def check_writable(folder: Path, kind: str) -> None:
    """Refuse a place that holds anything but a `kind` of ours."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; a {kind} is a folder, so choose another name")
    # In this order, because another writer may publish and leave between the looks.
    unclaimed = any(folder.iterdir()) and not (folder / DRAFT_FOLDER).is_dir()
    found = kind_of(folder)
    if found is None and unclaimed:
        raise InputError(
            f"{folder} holds files that tallygram did not write, and is left as it is; "
            "choose a new or empty folder"
        )
    if found not in (None, kind):
        raise InputError(f"{folder} holds a {found}; choose another folder for the {kind}")
    if found:
        _refuse_newer(folder, json.loads((folder / MANIFEST).read_bytes()).get("format_version"))


def check_outside_stored(target: Path) -> None:
    """Refuse an output that would replace or join the files that a manifest vouches for."""
    place = target.resolve()
    for path in (place, *place.parents):
        is_reserved = re.fullmatch(r"tables-[0-9a-f]{24}|runs|manifest\.json", path.name)
        kind = kind_of(path.parent) if is_reserved else None
        if kind:
            raise InputError(
                f"{target} would be among the {kind}'s own files in {path.parent}, and damage "
                "it; choose another place"
            )


@dataclass(frozen=True)
class Draft:
    """The right to change one output folder, and a place to prepare its new tables."""

    folder: Path
    tables: Path

    def publish(
        self,
        manifest: Manifest,
        views: str,
        tables: str | None = None,
        pages: Mapping[str, str] | None = None,
    ) -> None:
        """Put the new tables at `tables`, and replace the views, pages and manifest together."""
        listed = json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
        drafts = {}
        for name, text in {VIEWS: views, **(pages or {}), MANIFEST: listed}.items():
            draft = drafts[self.folder / name] = self.tables.with_name(name)
            with naming_faults(self.folder / name, draft):
                draft.with_name(f"{name}.old").unlink(missing_ok=True)  # from a killed writer
                draft.write_text(text, encoding="utf-8", errors="backslashreplace")
                flush_to_disk(draft)
        added = self.folder / tables if tables and not (self.folder / tables).exists() else None
        try:
            if tables:
                self._place_tables(tables)
            put_in_place(drafts)
        except BaseException:
            if added and drafts[self.folder / MANIFEST].exists():
                remove_unless_in_use(added, published=True)
                with suppress(OSError):
                    added.parent.rmdir()  # a first run's runs/
            raise
        flush_to_disk(self.folder)

    def _place_tables(self, name: str) -> None:
        # A disk finishes many small flushes sooner together than in turn.
        list(in_threads(flush_to_disk, [*self.tables.rglob("*"), self.tables], _FLUSHES_AT_ONCE))
        target = self.folder / name
        target.parent.mkdir(exist_ok=True)
        if target.exists():  # the same tables again, which mends any damaged file
            for file in self.tables.rglob("*.parquet"):
                place = target / file.relative_to(self.tables)
                place.parent.mkdir(exist_ok=True)
                file.replace(place)
        else:
            self.tables.rename(target)
        flush_to_disk(target.parent)


@contextmanager
def drafting(folder: Path, kind: str) -> Iterator[Draft]:
    """Wait for other writers of `folder`, then yield a draft. A failure changes nothing."""
    check_writable(folder, kind)
    folder = folder.absolute()
    existed = folder.exists()
    draft_folder = folder / DRAFT_FOLDER
    try:
        lock = create_locked(draft_folder)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}; choose another place") from None
    tables = draft_folder / "tables"
    try:
        check_writable(folder, kind)
        shutil.rmtree(tables, ignore_errors=True)
        tables.mkdir()
        yield Draft(folder, tables)
    finally:
        shutil.rmtree(tables, ignore_errors=True)
        if kind_of(folder) or list(folder.iterdir()) == [draft_folder]:
            lock.remove_folder()
        if not existed:
            with suppress(OSError):
                folder.rmdir()
        lock.release()
