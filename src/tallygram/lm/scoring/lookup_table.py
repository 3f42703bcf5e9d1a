"""A model's lookup table: all its n-grams in memory, found by a 64-bit hash of their ids.

Each order has a range of slots. A slot holds an n-gram's probability, and its weight as a context,
exactly as the model stores them. The table is derived data, and so is kept in the cache.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import bound
from tallygram.command.errors import TallygramError
from tallygram.command.runner import in_threads
from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import contexts_file, ngrams_file, word_columns
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import Ids
from tallygram.store.cache import scratch_folder
from tallygram.store.cache_entries import cache_entry, finished_note, forget_entry, install
from tallygram.store.files import checksum
from tallygram.text.tokenizers import WHITESPACE_TOKEN

_HOMES_AN_ENTRY = 1.3
# After the last home, for the entries that are pushed past it.
_SPARE_SLOTS = 256
_PIECE_BYTES = 32 << 20
_FILE = "slots.bin"


@dataclass(frozen=True)
class LookupTable:
    model: StoredModel
    rooms: list[int]  # for each order, the entries that it can take
    slots: NDArray[np.uint64]

    @classmethod
    def empty(cls, model: StoredModel, rooms: list[int]) -> "LookupTable":
        size = sum(_homes(room) + _SPARE_SLOTS for room in rooms)
        return cls(model, rooms, np.zeros((size, _slot_bytes(model) // 8), np.uint64))

    def score(self, windows: Ids) -> tuple[Floats, NDArray[np.uint8]]:
        from tallygram.lm.scoring.table_kernels import score_windows

        return score_windows(*self._arguments, np.ascontiguousarray(windows, np.int32))

    @cached_property
    def score_sentence(self) -> Callable[[bytes], float]:
        from tallygram.lm.scoring.table_kernels import score_sentence

        return bound(score_sentence, *self._arguments, like=b"")

    def line_scorer(self) -> Callable[[bytes], float] | None:
        """For a model with the `whitespace` tokenizer. None unless each word has a key alone."""
        from tallygram.lm.scoring.table_kernels import index_words, score_line

        spellings = self.model.vocabulary["word"]
        words = np.zeros((2 << len(spellings).bit_length(), 2), np.uint64)
        if not spellings.str.contains(f"^{WHITESPACE_TOKEN}$").all():
            return None
        if index_words(words, spellings.str.join(" ").item().encode()) != len(spellings):
            return None
        return bound(score_line, *self._arguments, words, like=b"")

    @cached_property
    def ranges(self) -> NDArray[np.uint64]:
        homes = np.array([*map(_homes, self.rooms)])
        ends = np.cumsum(homes + _SPARE_SLOTS)
        return np.column_stack([ends - homes - _SPARE_SLOTS, homes]).astype(np.uint64)

    @property
    def values(self) -> NDArray[np.floating[Any]]:
        return self.slots.view(np.float32 if self.slots.shape[1] == 2 else np.float64)

    @property
    def pieces(self) -> list[tuple[int, memoryview]]:
        """Its bytes, in runs that threads can read and check apart, each with its place."""
        data = self.slots.reshape(-1).view(np.uint8).data
        return [(at, data[at : at + _PIECE_BYTES]) for at in range(0, len(data), _PIECE_BYTES)]

    @cached_property
    def _arguments(self) -> tuple[Any, Any, Any, bool, float]:
        method = self.model.method
        return self.slots, self.values, self.ranges, method.backs_off, method.unseen_context_weight


def table_bytes(model: StoredModel) -> int:
    return int(sum(model.manifest["ngrams"]) * _HOMES_AN_ENTRY * _slot_bytes(model))


def is_cached(model: StoredModel) -> bool:
    try:
        return finished_note(_entry(model)) is not None
    except (TallygramError, OSError):
        return False


def open_table(model: StoredModel, workers: int) -> LookupTable:
    """From the cache, or else built. Without a cache that can take it, it is built each time."""
    table = _loaded(model, _entry(model), workers) if is_cached(model) else None
    if table:
        return table
    table = build_table(model, workers)
    with suppress(TallygramError, OSError):
        keep_table(table)
    return table


def build_table(model: StoredModel, workers: int) -> LookupTable:
    ngrams = model.manifest["ngrams"]
    table = LookupTable.empty(model, ngrams)
    orders = sorted(range(1, model.order + 1), key=lambda order: -ngrams[order - 1])
    if not all([*in_threads(partial(_fill, table), orders, workers)]):
        # An imported model may have contexts that are none of its n-grams.
        sizes = [_entries(model, order) for order in sorted(orders)]
        table = LookupTable.empty(model, sizes)
        if not all([*in_threads(partial(_fill, table), orders, workers)]):
            raise TallygramError(f"the n-grams of {model.folder} do not fit their lookup table")
    return table


def keep_table(table: LookupTable) -> None:
    with scratch_folder() as scratch:
        draft = scratch / "table"
        draft.mkdir()
        with (draft / _FILE).open("wb") as file:
            file.writelines(piece for _, piece in table.pieces)
        note = {"rooms": table.rooms, "pieces": [checksum(piece) for _, piece in table.pieces]}
        install(draft, _entry(table.model), note)


def _loaded(model: StoredModel, entry: Path, workers: int) -> LookupTable | None:
    """Read a cached table. Mapping would lose huge pages, and checksums need every byte anyway."""

    def read(piece: tuple[int, memoryview]) -> str:
        with suppress(OSError), (entry / _FILE).open("rb") as file:
            file.seek(piece[0])
            file.readinto(piece[1])
        return checksum(piece[1])

    note = finished_note(entry)
    if note:
        table = LookupTable.empty(model, note["rooms"])
        if [*in_threads(read, table.pieces, workers)] == note["pieces"]:
            return table
        forget_entry(entry)
    return None


def _fill(table: LookupTable, order: int) -> bool:
    """Insert one order's entries, and say whether there was room."""
    from tallygram.lm.scoring.table_kernels import PROB, WEIGHT, insert

    model, room = table.model, table.rooms[order - 1]
    first, homes = table.ranges[order - 1].tolist()
    own = slice(first, first + homes + _SPARE_SLOTS)
    words = word_columns(order)
    for name, column in _files(model, order):
        rows = model.read(name, [*words, column])
        ids, given = np.stack([rows[word].to_numpy() for word in words]), rows[column].to_numpy()
        given = model.method.unseen(given.astype(np.float64)) if column == "total" else given
        place, given = PROB if column == "prob" else WEIGHT, given.astype(table.values.dtype)
        room = insert(table.slots[own], table.values[own], homes, ids, place, given, room)
        if room < 0:
            return False
    return True


def _files(model: StoredModel, order: int) -> Iterator[tuple[str, str]]:
    """Those whose rows have so many words, each with the column that the table takes."""
    for partition in model.partitions_with(order):
        yield ngrams_file(order, partition), "prob"
    if order < model.order:
        weight = "backoff" if model.method.backs_off else "total"
        for partition in model.partitions_with(order + 1):
            yield contexts_file(order + 1, partition), weight


def _entries(model: StoredModel, order: int) -> int:
    return sum(model.listing.entries[name]["rows"] for name, _ in _files(model, order))


def _homes(room: int) -> int:
    return math.ceil(room * _HOMES_AN_ENTRY)


def _slot_bytes(model: StoredModel) -> int:
    return 8 + 2 * int(model.unigrams.itemsize)


def _entry(model: StoredModel) -> Path:
    # A table that other code filled, by another hash, would give wrong figures and no error.
    layout = checksum(Path(__file__).with_name("table_kernels.py").read_bytes()), _HOMES_AN_ENTRY
    return cache_entry("lookup table", layout, model.settings, model.listing.entries)
