"""Keeping the cache within its size limit, by dropping what was used least recently.

A *survey* measures every entry, which is slow in a large cache. So its total is noted, writers note
what they add, and the next survey waits until the sum passes the limit, or for a day.

Using an entry sets its folder's time. Whatever was used since the oldest running command began may
be in use, in any process, and stays.
"""

import json
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.command.values import byte_size
from tallygram.store.locks import LOCK_FILE, FolderLock

SIZE_VARIABLE = "TALLYGRAM_CACHE_SIZE"
FINISHED_NOTE = "done.json"

_DAY = 24 * 3600
_KEPT_SECONDS = 14 * _DAY
_SHARE_OF_DISK = 0.1
# A full cache is emptied by this share of its limit, so that the next survey is far off.
_SLACK = 0.1
# A key, or a draft of an entry.
_ENTRY_NAME = re.compile(r"[0-9a-f]{16,}|tmp\w{8}")


def size_limit(cache: Path) -> int:
    chosen = os.environ.get(SIZE_VARIABLE)
    if not chosen:
        return int(shutil.disk_usage(cache).total * _SHARE_OF_DISK)
    try:
        return byte_size(chosen.strip())
    except ValueError as error:
        raise InputError(f"{SIZE_VARIABLE} {error}") from None


def entries_in(area: Path) -> list[Path]:
    """The folders that we made there. A link leads to what is not ours."""
    try:
        with os.scandir(area) as found:
            folders = [each for each in found if each.is_dir(follow_symlinks=False)]
    except FileNotFoundError:
        return []
    return [Path(each) for each in folders if _ENTRY_NAME.fullmatch(each.name)]


def bytes_under(folder: Path, with_linked: bool = True) -> int:
    size = 0
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(FileNotFoundError):
                status = Path(parent, file).lstat()
                if with_linked or status.st_nlink == 1:
                    size += status.st_size
    return size


@dataclass(frozen=True)
class _Survey:
    time: float
    size: int
    limit: int
    busy_since: int | None


@dataclass(frozen=True)
class CacheUsage:
    finished: Path
    unfinished: Path
    running: Path

    @property
    def _survey_file(self) -> Path:
        return self.finished / ".survey"

    @property
    def _growth_file(self) -> Path:
        return self.finished / ".growth"

    def note_growth(self, size: int) -> None:
        with suppress(OSError), self._growth_file.open("a") as file:
            file.write(f"{size}\n")

    def forget_survey(self) -> None:
        """For when the cache has grown by an unknown amount."""
        with suppress(OSError):
            self._survey_file.unlink()

    def keep_within(self, limit: int) -> None:
        with suppress(OSError):  # tidying up must not fail a command whose work is done
            if self._needs_survey(limit):
                self._survey(limit)

    def _needs_survey(self, limit: int) -> bool:
        try:
            last = _Survey(**json.loads(self._survey_file.read_bytes()))
            growth = sum(map(int, self._growth_file.read_bytes().split()))
        except (FileNotFoundError, ValueError, TypeError):
            return True
        if abs(time.time() - last.time) > _DAY:
            return True
        if last.size + growth <= limit:
            return False
        # If the last survey left too much, that was in use, and may still be.
        was_stuck = last.size > limit == last.limit
        return not was_stuck or growth > _SLACK * limit or self._busy_since() != last.busy_since

    def _survey(self, limit: int) -> None:
        # The file system's own clock, which on a network may differ from this machine's.
        self._growth_file.write_bytes(b"")
        began = self._growth_file.stat().st_mtime_ns
        busy_since = self._busy_since()
        in_use_from = min(began, busy_since or began)

        entries = []
        for entry in (*entries_in(self.finished), *entries_in(self.unfinished)):
            with suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime_ns, bytes_under(entry), entry))
        total = sum(size for _, size, _ in entries) + bytes_under(self.running, with_linked=False)
        target = limit if total <= limit else (1 - _SLACK) * limit
        for used, size, entry in sorted(entries):
            has_expired = (began - used) / 1e9 > _KEPT_SECONDS
            if (total > target or has_expired) and _remove_if_idle(entry, in_use_from):
                total -= size
        survey = _Survey(time.time(), total, limit, busy_since)
        self._survey_file.write_text(json.dumps(asdict(survey)))

    def _busy_since(self) -> int | None:
        """When the oldest running command began."""
        starts = []
        for folder in entries_in(self.running):
            with suppress(FileNotFoundError):
                start = (folder / LOCK_FILE).stat().st_mtime_ns
                try:
                    FolderLock(folder, shared=True, wait=False, published=True).release()
                except BlockingIOError:
                    starts.append(start)
        return min(starts, default=None)


def _remove_if_idle(entry: Path, in_use_from: int) -> bool:
    try:
        lock = FolderLock(entry, wait=False, published=True)
    except OSError:  # in use, or gone
        return False
    try:
        # Asked under the lock, which a reader holds while it sets the time.
        if entry.stat().st_mtime_ns >= in_use_from:
            return False
        (entry / FINISHED_NOTE).unlink(missing_ok=True)  # first, as a kill may leave the rest
        lock.remove_folder()
        return True
    finally:
        lock.release()
