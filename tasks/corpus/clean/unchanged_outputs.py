"""Knowing an output that already is what would be written."""

from contextlib import suppress
from pathlib import Path

from tallygram.store.cache_entries import (
    cache_entry,
    entry_name,
    finished_note,
    write_finished_note,
)
from tallygram.store.files import checksum
from tallygram.store.outputs import link_or_copy
from tallygram.store.shard_folders import Content
from tallygram.tasks.corpus.clean.plan_outputs import OutputFile
from tallygram.tasks.corpus.clean.write_outputs import Writing


def content_key(writing: Writing, file: OutputFile) -> str:
    """A name for all that decides the file's bytes."""
    decisions, parts = writing.decisions, []
    for shard in file.inputs:
        decided = (decisions.of_side(decisions.file_of(b), file.side) for b in shard.blocks)
        hashes = [checksum(rows.hash_rows().to_numpy().tobytes()) for rows in decided]
        sha256 = shard.facts.fingerprint["sha256"]
        parts.append([sha256, shard.facts.reader, shard.name, file.folder_columns(shard), hashes])
    layout = [file.side, file.format, file.codec, repr(file.types), [*writing.names.items()]]
    return entry_name("written", writing.reader.key, layout, parts)


def written_before(work: tuple[Path, str]) -> Content | None:
    """The content of a local file, if it was written for this key."""
    path, key = work
    note = finished_note(cache_entry(key))
    if note:
        with suppress(FileNotFoundError):
            found = Content.of(path)
            if found.checksum == note["file"]:
                return found
    return None


def remember_written(key: str, content: Content) -> None:
    write_finished_note(cache_entry(key), {"file": content.checksum})


def reuse_unchanged(work: tuple[Path, Content, Path]) -> bool:
    """Link a file into its folder's draft, unless someone has edited it since it was looked at."""
    path, content, draft = work
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)  # a link to the published file, if this task ran before
    with suppress(FileNotFoundError):
        link_or_copy(path, draft)
        if Content.of(draft) == content:
            return True
        draft.unlink()
    return False
