"""Tokenizing shards into the cache, once for each content and tokenizer."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.inputs.settings import CorpusReading, TextReading
from tallygram.inputs.shards import Sentences, Shard, plan_shards, read_sentences
from tallygram.inputs.skips import Skip
from tallygram.inputs.small_files import LINE_BITS, SMALL_BYTES, groupable_bytes, read_group
from tallygram.inputs.sources import Source
from tallygram.store.cache_entries import entry_name, finished_note, install
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class CorpusFile:
    """A corpus file's fingerprint, and the shards that it is read in."""

    source: Source
    stamp: tuple[int, int]
    fingerprint: dict[str, Any]
    shards: list[Shard]
    groupable_bytes: int | None = None  # uncompressed, if it is small enough to join a group


# What is tokenized and cached as one: a shard, or several small files.
Group = Sequence[tuple[CorpusFile, Shard]]


@dataclass(frozen=True)
class TokenizedShard:
    blocks: list[TokenBlock]
    tally: Counter[str]
    skips: list[Skip]


def fingerprint_file(reading: TextReading, weights: str | None, source: Source) -> CorpusFile:
    stamp = source.stamp()
    small = source.frame is None and stamp[0] <= SMALL_BYTES
    with source.held_in_memory() if small else nullcontext():
        fingerprint, shards = source.fingerprint(), plan_shards(source, reading, weights)
        size = groupable_bytes(shards) if small else None
    return CorpusFile(source, stamp, fingerprint, shards, size)


def tokenize_group(
    reading: CorpusReading, tokenizer: Tokenizer, cache: Path, scratch: Path, group: Group
) -> TokenizedShard:
    how = {name: getattr(reading, name) for name in CorpusReading.declarations()}
    what = []
    for file, own in group:
        layout = [own.format, own.column, own.weight_column, own.prose]
        what.append([file.fingerprint["sha256"], vars(own.byte_range), *layout])
    shards = [shard for _, shard in group]
    entry = cache / entry_name(how, what, tokenizer.key)
    note = finished_note(entry)
    if not note:
        draft = Path(tempfile.mkdtemp(dir=scratch))
        note = _save_blocks(reading, tokenizer, shards, draft)
        install(draft, entry, note)
    names = tuple(shard.source.name for shard in shards)
    blocks = [
        TokenBlock(entry / f"{number}.bin", windows, names[0], group=names if names[1:] else ())
        for number, windows in enumerate(note["windows"])
    ]
    skips = [
        Skip(names[line >> LINE_BITS], line % (1 << LINE_BITS), reason)
        for line, reason in note["skipped"]
    ]
    return TokenizedShard(blocks, Counter(note["tally"]), skips)


def _save_blocks(
    reading: CorpusReading, tokenizer: Tokenizer, shards: Sequence[Shard], folder: Path
) -> dict[str, Any]:
    windows: list[int] = []
    tally: Counter[str] = Counter()
    skips: list[Skip] = []
    batches: Iterable[Sentences]
    if len(shards) > 1:
        batches = read_group(shards, reading, tokenizer, tally, skips)
    else:
        batches = read_sentences(shards[0], reading, tokenizer, tally, skips)
    for sentences in batches:
        if len(sentences.lines):
            TokenBlock.save(folder / f"{len(windows)}.bin", sentences)
            windows.append(len(sentences.tokens.ids) + len(sentences.lines))
    return {"windows": windows, "tally": tally, "skipped": [skip[1:] for skip in skips]}
