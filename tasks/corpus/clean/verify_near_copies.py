"""Comparing the candidates for near duplicates, through tables that lie on disk."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from tallygram.command.resources import Resources
from tallygram.corpus.jaccard_search import (
    Buckets,
    Candidates,
    Prefixes,
    find_originals,
    prefixes_of,
)
from tallygram.sql.working import save_query, working_database
from tallygram.store.arrays import Array, load_array, load_arrays
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.clean.find_copies import NEAR_DUPLICATES
from tallygram.tasks.corpus.clean.find_near_copies import NearSearch

# After so many candidates, the pages of the mapped files that they touched are given back.
_VERIFIED_AT_ONCE = 2000
# Shingles that share a counter seem commoner than they are, which costs time but loses no pair.
_COUNTER_BITS = 22
_ENTRY = {"owner": np.int32, "term": np.int64, "rest": np.int32, "is_short": np.bool_}


def index_prefixes(
    resources: Resources, search: NearSearch, shingle_files: Sequence[Path]
) -> Path | None:
    """Save the shingles that the prefixes of crowded candidates share, if any is crowded."""
    is_crowded = load_array(search.candidates_file, 1)
    if not is_crowded.any():
        return None
    counts, shift = np.zeros(1 << _COUNTER_BITS, np.uint32), np.uint64(64 - _COUNTER_BITS)
    for _, shingles, _ in _chosen_sets(shingle_files, is_crowded):
        np.add.at(counts, shingles >> shift, np.uint32(1))
    files = []
    for owners, shingles, sizes in _chosen_sets(shingle_files, is_crowded):
        entries = prefixes_of(owners, shingles, sizes, counts[shingles >> shift], search.threshold)
        files.append(search.folder / f"prefixes-{owners[0]}.parquet")
        save_parquet(pl.DataFrame(entries), files[-1], fast=True)
    target = search.folder / "shared-prefixes.parquet"
    with working_database(resources, "indexing pages of a template", {"prefixes": files}) as db:
        save_query(db, "corpus/shared_prefixes", target)
    return target


def _chosen_sets(files: Sequence[Path], is_chosen: Array) -> Iterator[tuple[Array, Array, Array]]:
    """For each file that has chosen candidates: their numbers, their shingles and their sizes."""
    done = 0
    for file in files:
        shingles, sizes = load_arrays(file)
        own = is_chosen[done : done + len(sizes)]
        if own.any():
            yield np.flatnonzero(own) + done, shingles[own.repeat(sizes)], sizes[own]
        done += len(sizes)


def verify_candidates(
    search: NearSearch, shingle_files: Sequence[Path], entries: Path | None
) -> Path:
    """Save the near duplicates."""
    documents, disk = load_array(search.candidates_file, 0), _MappedArrays(search.folder)
    count, sizes = len(documents), (load_array(file, 1) for file in shingle_files)
    candidates = Candidates(
        shingles=disk.joined((load_array(file, 0) for file in shingle_files), np.uint64),
        bounds=np.concatenate([np.zeros(1, np.int64), *sizes]).cumsum(),
        originals=np.full(count, -1, np.int32),
        similarities=np.zeros(count),
    )
    heads = disk.joined((_heads(search, band, documents) for band in range(search.bands)), np.int32)
    links = disk.zeros(len(heads), np.int32)
    buckets = Buckets(heads.reshape(search.bands, count), links.reshape(search.bands, count))
    prefixes = _prefixes(disk, entries)
    for first in range(0, count, _VERIFIED_AT_ONCE):
        end = min(first + _VERIFIED_AT_ONCE, count)
        find_originals(first, end, candidates, buckets, prefixes, search.threshold)
        disk.release()
    near = candidates.originals >= 0
    originals = documents[candidates.originals[near]]
    columns = [documents[near] + 1, originals + 1, candidates.similarities[near]]
    path = search.folder / "near.parquet"
    save_parquet(pl.DataFrame(columns, NEAR_DUPLICATES, orient="col"), path, fast=True)
    return path


def _heads(search: NearSearch, band: int, candidates: Array) -> Array:
    heads = np.full(len(candidates), -1, np.int32)
    for part in range(search.parts):
        members, firsts, _ = load_arrays(search.buckets_file(band, part))
        heads[candidates.searchsorted(members)] = candidates.searchsorted(firsts)
    return heads


def _prefixes(disk: "_MappedArrays", entries: Path | None) -> Prefixes:
    def column(name: str) -> Iterator[Array]:
        yield np.array([-1])  # entry 0, which no candidate owns
        if entries:
            with entries.open("rb") as file:
                for batch in pq.ParquetFile(file).iter_batches(columns=[name]):
                    yield batch[name].to_numpy(zero_copy_only=False)

    owners, terms, rests, is_short = (disk.joined(column(n), kind) for n, kind in _ENTRY.items())
    distinct = scan_parquet(entries).select(pl.max("term") + 1).collect().item() if entries else 0
    lasts = disk.zeros(2 * (distinct or 0), np.int64).reshape(-1, 2)
    return Prefixes(owners, terms, rests, is_short, lasts, disk.zeros(len(owners), np.int64))


class _MappedArrays:
    """Arrays in nameless files, of which only the pages used since `release` take memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._maps: list[mmap.mmap] = []

    def joined(self, parts: Iterable[Array], kind: Any) -> Array:
        with tempfile.TemporaryFile(dir=self._folder) as file:
            for part in parts:
                file.write(part.astype(kind, copy=False).data)
            return self._mapped(file, file.tell() // np.dtype(kind).itemsize, kind)

    def zeros(self, count: int, kind: Any) -> Array:
        with tempfile.TemporaryFile(dir=self._folder) as file:
            return self._mapped(file, count, kind)

    def release(self) -> None:
        for pages in self._maps:
            pages.madvise(mmap.MADV_DONTNEED)

    def _mapped(self, file: Any, count: int, kind: Any) -> Array:
        file.truncate(count * np.dtype(kind).itemsize + 1)  # an empty file cannot be mapped
        self._maps.append(mmap.mmap(file.fileno(), 0))
        return np.frombuffer(self._maps[-1], kind, count)
