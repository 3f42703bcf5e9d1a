"""Writing the files that a user asked for: whole, and all of them or none."""

import ctypes
import errno
import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tallygram.store.faults import naming_faults
from tallygram.store.locks import create_locked, remove_unless_in_use

DRAFT_PREFIX = ".tallygram-draft-"


@contextmanager
def drafting_files(*targets: Path) -> Iterator[dict[Path, Path]]:
    """Yield a path to write for each target. They take the targets' places if the block succeeds.

    A draft, which may be made a folder, lies in a hidden folder beside its target. The lock of
    that folder shows that its writer lives.
    """
    with ExitStack() as stack:
        drafts = {}
        for target in targets:
            folder = target.absolute().with_name(f"{DRAFT_PREFIX}{secrets.token_hex(8)}")
            with naming_faults(target, folder):
                stack.callback(create_locked(folder).remove_folder)
            with suppress(OSError):  # some file systems have no modes
                close_to_others(folder)
            drafts[target] = folder / ".new"
        yield drafts
        if len(targets) > 1 or any(map(Path.is_dir, drafts.values())):
            # Two commands with the same outputs take turns.
            turn = targets[0].with_name(f"{DRAFT_PREFIX}turn")
            with naming_faults(targets[0], turn):
                stack.callback(create_locked(turn).remove_folder)
        for target, draft in drafts.items():
            with suppress(OSError):  # so that an output which its owner made private stays so
                if target.is_dir() == draft.is_dir():
                    shutil.copymode(target, draft)
        # Even a kill between two renames then leaves no old file beside a new one.
        put_in_place(drafts, withdrawn=targets[1:])


@contextmanager
def holding_outputs(targets: Iterable[Path]) -> Iterator[None]:
    """Wait for other holders of any of these outputs, and keep them out for the block."""
    locks = {}
    for target in targets:
        name = f"{DRAFT_PREFIX}of-{zlib.crc32(os.fsencode(target.name)):08x}"
        locks[target.parent.resolve() / name] = target
    with ExitStack() as stack:
        for lock in sorted(locks):  # in one order, so that no two writers wait for each other
            with naming_faults(locks[lock], lock):
                stack.callback(create_locked(lock).remove_folder)
        yield


def close_to_others(folder: Path) -> None:
    """Take away every right of the folder's group and of other users."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    if mode & 0o077:
        folder.chmod(mode & ~0o077)


@contextmanager
def drafting_file(target: Path) -> Iterator[Path]:
    with drafting_files(target) as drafts, naming_faults(target, drafts[target]):
        yield drafts[target]


def put_in_place(drafts: Mapping[Path, Path], withdrawn: Sequence[Path] = ()) -> None:
    """Rename each draft to its target, in order. Unless the last arrives, all is undone.

    The `withdrawn` targets are taken away before any is replaced.
    """
    backups = {target: draft.with_name(f"{draft.name}.old") for target, draft in drafts.items()}
    for target, draft in drafts.items():
        with naming_faults(target, draft, backups[target]):
            draft.stat()  # from here on, a draft that is gone is one that has arrived
            if draft.is_dir():
                continue
            if target.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
            if len(drafts) > 1 and target not in withdrawn and os.path.lexists(target):
                link_or_copy(target, backups[target])
    try:
        for target in filter(os.path.lexists, withdrawn):
            target.rename(backups[target])
        for target, draft in drafts.items():
            with naming_faults(target, draft):
                if not target.is_dir():
                    draft.replace(target)
                elif _exchanged(draft, target):
                    draft.rename(backups[target])
                else:
                    target.rename(backups[target])
                    draft.rename(target)
    except BaseException:
        if drafts and [*drafts.values()][-1].exists():
            for target, draft in drafts.items():
                with suppress(OSError):
                    if target.is_dir() and not draft.exists():
                        target.rename(draft)
                    if os.path.lexists(backups[target]):
                        backups[target].replace(target)
                    elif not draft.exists():
                        target.unlink()
        raise


def remove_dead_drafts(folder: Path) -> None:
    """Remove the drafts of processes that were killed."""
    for path in folder.glob(f"{DRAFT_PREFIX}*"):
        if not path.is_symlink():
            remove_unless_in_use(path)


def _exchanged(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can: Linux, on a local disk."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    here, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE
    return bool(rename and rename(here, bytes(first), here, bytes(second), exchange) == 0)


def link_or_copy(path: Path, copy: Path) -> None:
    try:
        os.link(path, copy, follow_symlinks=False)
    except OSError:
        shutil.copy2(path, copy, follow_symlinks=False)
