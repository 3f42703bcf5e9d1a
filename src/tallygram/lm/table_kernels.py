"""Compiled loops that fill and search a lookup table (see `lookup_table.py`).

Nearly every probe misses the processor's cache, so each loop first asks for a block's slots and
only then reads them. Keys fall along a run of slots, so a search stops early even if it fails.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from tallygram.compiling import compiled
from tallygram.lm.levels import Floats
from tallygram.lm.vocabulary import BOS_ID
from tallygram.lm.windows import NO_WORD, Ids

Slots = NDArray[np.uint64]  # a row for each slot, which begins with its key, or with 0
Values = NDArray[np.floating[Any]]  # the same rows, which end in a probability and a weight
Ranges = NDArray[np.uint64]  # for each order from 1, its first slot and how many are homes

PROB, WEIGHT = -2, -1
_ABSENT = -1.0
_BLOCK = 64
_ONE, _HALF = np.uint64(1), np.uint64(32)
_SPREAD, _MIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


def _typed_prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, word = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # For reading, into every level of the cache, as data.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return types.void(address), generate


_prefetch: Any = intrinsic(_typed_prefetch)


@compiled
def _hashed(key: np.uint64, word: np.int32) -> np.uint64:
    key = (key + np.uint64(word + 1) * _SPREAD) * _MIX
    return (key ^ key >> _HALF) * _SPREAD | _ONE


@compiled
def _home(key: np.uint64, first: np.uint64, homes: np.uint64) -> np.uint64:
    return first + ((~key >> _HALF) * homes >> _HALF)


@compiled
def insert(
    slots: Slots, values: Values, homes: int, columns: Ids, column: int, given: Values, room: int
) -> int:
    """Set one value of the n-grams in `columns`. Returns the room left, or -1 if it ran out."""
    keys, first, size = np.empty(_BLOCK, np.uint64), np.uint64(0), np.uint64(homes)
    address, width = slots.ctypes.data, np.uint64(slots.strides[0])
    for start in range(0, len(given), _BLOCK):
        count = min(_BLOCK, len(given) - start)
        keys[:] = 0
        for words in columns:
            for row in range(count):
                keys[row] = _hashed(keys[row], words[np.uint64(start + row)])
        for row in range(count):
            _prefetch(address + _home(keys[row], first, size) * width)
        for row in range(count):
            key = keys[row]
            slot = _home(key, first, size)
            while slots[slot, 0] > key:
                slot += _ONE
            if slots[slot, 0] != key:
                free = slot
                while slots[free, 0]:
                    free += _ONE
                room -= 1
                if room < 0 or free + _ONE == len(slots):  # the last slot ends every search
                    return -1
                while free > slot:
                    slots[free, 0] = slots[free - _ONE, 0]
                    values[free, PROB] = values[free - _ONE, PROB]
                    values[free, WEIGHT] = values[free - _ONE, WEIGHT]
                    free -= _ONE
                slots[slot, 0], values[slot, PROB], values[slot, WEIGHT] = key, _ABSENT, _ABSENT
            values[slot, column] = given[start + row]
    return room


@compiled
def score_windows(
    slots: Slots, values: Values, ranges: Ranges, backs_off: bool, unseen: float, windows: Ids
) -> tuple[Floats, NDArray[np.uint8]]:
    """As `Lookup.score`. `unseen` is the weight of a context that is not stored."""
    prob, matched = np.ones(len(windows)), np.zeros(len(windows), np.uint8)
    address, width = slots.ctypes.data, np.uint64(slots.strides[0])
    top, last = len(ranges), windows.shape[1] - 1
    # For the windows that have no match yet. A length leaves out the padding.
    rows, lengths, keys, context_keys = np.empty((4, _BLOCK), np.uint64)
    for start in range(0, len(windows), _BLOCK):
        count = min(_BLOCK, len(windows) - start)
        for place in range(count):
            length = 1
            while length < top and windows[start + place, last - length] != NO_WORD:
                length += 1
                if windows[start + place, last - length + 1] == BOS_ID:
                    break
            rows[place], lengths[place] = start + place, length
        for order in range(top, 0, -1):
            first, homes = ranges[order - 1, 0], ranges[order - 1, 1]
            for place in range(count):
                key = np.uint64(0)
                if lengths[place] > order:
                    for column in range(last - order, last):
                        key = _hashed(key, windows[rows[place], np.uint64(column)])
                    _prefetch(address + _home(key, first, homes) * width)
                    context_keys[place], key = key, np.uint64(0)
                if lengths[place] >= order:
                    for column in range(last - order + 1, last + 1):
                        key = _hashed(key, windows[rows[place], np.uint64(column)])
                    _prefetch(address + _home(key, first, homes) * width)
                    keys[place] = key
            waiting = 0
            for place in range(count):
                row = rows[place]
                if lengths[place] > order:  # the n-gram that is one word longer was not found
                    key = context_keys[place]
                    slot = _home(key, first, homes)
                    while slots[slot, 0] > key:
                        slot += _ONE
                    stored = slots[slot, 0] == key and values[slot, WEIGHT] != _ABSENT
                    prob[row] *= values[slot, WEIGHT] if stored else unseen
                    if not backs_off:
                        continue
                if lengths[place] >= order:
                    key = keys[place]
                    slot = _home(key, first, homes)
                    while slots[slot, 0] > key:
                        slot += _ONE
                    if slots[slot, 0] == key and values[slot, PROB] != _ABSENT:
                        prob[row] *= values[slot, PROB]
                        matched[row] = order
                        continue
                rows[waiting], lengths[waiting] = row, lengths[place]
                waiting += 1
            count = waiting
    return prob, matched


@compiled
def score_sentence(
    slots: Slots, values: Values, ranges: Ranges, backs_off: bool, unseen: float, packed: bytes
) -> float:
    """The log10 probability of these 32-bit ids, given a first one that is <s> or NO_WORD."""
    ids, top = np.frombuffer(packed, np.int32), len(ranges)
    windows = np.empty((len(ids) - 1, top), np.int32)
    for row in range(len(windows)):
        for column in range(top):
            windows[row, column] = ids[max(row + column + 2 - top, 0)]
    total = 0.0
    for prob in score_windows(slots, values, ranges, backs_off, unseen, windows)[0]:
        total += math.log10(prob)
    return total
