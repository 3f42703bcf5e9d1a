"""Compiled loops that fill and search a lookup table (see `lookup_table.py`).

Nearly every probe misses the processor's cache, so each loop first asks for a block's slots and
only then reads them. Keys fall along a run of slots, so a search stops early even if it fails.
An n-gram's hash is a sum with a term for each word, so dropping a word is one subtraction.
Loops that call each other stay in this file, since Numba compiles again only a file that changed.
"""

import hashlib
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from tallygram.command.compiling import compiled
from tallygram.lm.counting.levels import Floats
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, NO_WORD, Ids

Slots = NDArray[np.uint64]  # a row for each slot, which begins with its key, or with 0
Values = NDArray[np.floating[Any]]  # the same rows, which end in a probability and a weight
Ranges = NDArray[np.uint64]  # for each order from 1, its first slot and how many are homes
WordSlots = NDArray[np.uint64]  # a power of two of rows, each a word's key and its id, or 0 and 0

PROB, WEIGHT = -2, -1
_ABSENT = -1.0
_BLOCK = 64
_ONE, _HALF, _TOP = np.uint64(1), np.uint64(32), np.uint64(1 << 63)
# By a word's distance from its n-gram's end.
_FACTORS = np.frombuffer(hashlib.shake_128(b"factors").digest(8 * 33), "<u8") | _ONE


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
def _term(word: int, distance: int) -> np.uint64:
    """0 for NO_WORD."""
    return np.uint64(np.uint64(word + 1) * _FACTORS[np.uint64(distance)])


@compiled
def _key(terms: np.uint64) -> np.uint64:
    return np.uint64((terms ^ terms >> _HALF) * _FACTORS[0] | _ONE)


@compiled
def _home(key: np.uint64, first: np.uint64, homes: np.uint64) -> np.uint64:
    return first + ((~key >> _HALF) * homes >> _HALF)


@compiled
def _ask(address: np.uint64) -> None:
    """A search often runs on into the next line of the cache."""
    _prefetch(address)
    _prefetch(address + np.uint64(64))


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
        for distance, words in enumerate(columns[::-1]):
            for row in range(count):
                keys[row] += _term(words[np.uint64(start + row)], distance)
        for row in range(count):
            keys[row] = _key(keys[row])
            _ask(address + _home(keys[row], first, size) * width)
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
def _slot_of(slots: Slots, key: np.uint64, first: np.uint64, homes: np.uint64) -> np.uint64:
    """Where the key is, if anywhere. The first steps have no branch to mispredict."""
    slot = _home(key, first, homes)
    for _ in range(4):
        slot += np.uint64(slots[slot, 0] > key)
    while slots[slot, 0] > key:
        slot += _ONE
    return slot


@compiled
def score_windows(
    slots: Slots, values: Values, ranges: Ranges, backs_off: bool, unseen: float, windows: Ids
) -> tuple[Floats, NDArray[np.uint8]]:
    """As `Lookup.score`. `unseen` is the weight of a context that is not stored."""
    prob, matched = np.ones(len(windows)), np.zeros(len(windows), np.uint8)
    address, width = slots.ctypes.data, np.uint64(slots.strides[0])
    top, weight, own = len(ranges), np.uint64(values.shape[1] - 1), np.uint64(values.shape[1] - 2)
    # For the windows that have no match yet. A length leaves out the padding.
    rows, lengths, ngrams, contexts = np.empty((4, _BLOCK), np.uint64)
    for start in range(0, len(windows), _BLOCK):
        count = np.uint64(min(_BLOCK, len(windows) - start))
        for place in range(count):
            row = np.uint64(start) + place
            word = windows[row, np.uint64(top - 1)]
            ngram, context, length, goes_on = _term(word, 0), np.uint64(0), _ONE, True
            for distance in range(1, top):
                word = windows[row, np.uint64(top - 1 - distance)] if goes_on else NO_WORD
                ngram, context = ngram + _term(word, distance), context + _term(word, distance - 1)
                length, goes_on = (
                    length + np.uint64(word != NO_WORD),
                    (word != NO_WORD) & (word != BOS_ID),
                )
            rows[place], lengths[place], ngrams[place], contexts[place] = (
                row,
                length,
                ngram,
                context,
            )
        for order in range(top, 0, -1):
            first, homes, size = ranges[order - 1, 0], ranges[order - 1, 1], np.uint64(order)
            for place in range(count):
                if lengths[place] > size:  # the n-gram that is one word longer was not found
                    word = windows[rows[place], np.uint64(top - 1 - order)]
                    ngrams[place] -= _term(word, order)
                    _ask(address + _home(_key(contexts[place]), first, homes) * width)
                _ask(address + _home(_key(ngrams[place]), first, homes) * width)
            waiting = np.uint64(0)
            for place in range(count):
                row, length, context = rows[place], lengths[place], contexts[place]
                if length > size:
                    slot = _slot_of(slots, _key(context), first, homes)
                    stored = (slots[slot, 0] == _key(context)) & (values[slot, weight] != _ABSENT)
                    prob[row] *= values[slot, weight] if stored else unseen
                    if not backs_off:
                        continue
                    context -= _term(windows[row, np.uint64(top - 1 - order)], order - 1)
                key = _key(ngrams[place])
                slot = _slot_of(slots, key, first, homes)
                found = (length >= size) & (slots[slot, 0] == key) & (values[slot, own] != _ABSENT)
                # Without a branch, since a match is as hard to predict as a coin.
                prob[row] *= found * values[slot, own] + (not found)
                matched[row] = found * order
                rows[waiting], lengths[waiting] = row, length
                ngrams[waiting], contexts[waiting] = ngrams[place], context
                waiting += np.uint64(not found)
            count = waiting
    return prob, matched


@compiled
def score_sentence(
    slots: Slots, values: Values, ranges: Ranges, backs_off: bool, unseen: float, packed: bytes
) -> float:
    """The log10 probability of these 32-bit ids, given a first one that is <s> or NO_WORD."""
    return _score_ids(slots, values, ranges, backs_off, unseen, np.frombuffer(packed, np.int32))


@compiled
def score_line(
    slots: Slots,
    values: Values,
    ranges: Ranges,
    backs_off: bool,
    unseen: float,
    words: WordSlots,
    line: bytes,
) -> float:
    """The log10 probability of a sentence in UTF-8, cut as the `whitespace` tokenizer cuts it."""
    keys = _word_keys(line)
    for key in keys:
        _prefetch(words.ctypes.data + np.uint64(16) * (key & np.uint64(len(words) - 1)))
    ids, count = np.full(len(keys) + 2, BOS_ID, np.int32), 1
    for key in keys:
        ids[count] = id = words[_word_slot(words, key), 1]
        count += int(id != BOS_ID and id != EOS_ID)
    ids[count] = EOS_ID
    return _score_ids(slots, values, ranges, backs_off, unseen, ids[: count + 1])


@compiled
def index_words(words: WordSlots, spellings: bytes) -> int:
    """Number the words of `spellings` into empty slots. Returns how many different keys it has."""
    distinct = 0
    for id, key in enumerate(_word_keys(spellings)):
        slot = _word_slot(words, key)
        distinct += int(words[slot, 0] == 0)
        words[slot, 0], words[slot, 1] = key, id
    return distinct


@compiled
def _word_keys(text: bytes) -> NDArray[np.uint64]:
    """A hash of each run of bytes between ASCII spaces."""
    keys, count, key, inside = np.empty(len(text) // 2 + 2, np.uint64), 0, _ONE, False
    for byte in text:
        is_space = (byte == 32) | ((byte >= 9) & (byte <= 13))
        count += int(is_space & inside)
        key = _ONE if is_space else (key ^ key >> _HALF ^ np.uint64(byte) << _ONE) * _FACTORS[0]
        keys[np.uint64(count)], inside = key ^ key >> _HALF | _TOP, not is_space
    return keys[: count + int(inside)]


@compiled
def _word_slot(words: WordSlots, key: np.uint64) -> np.uint64:
    """The key's own slot, or else an empty one, whose id is that of <unk>."""
    last = np.uint64(len(words) - 1)
    slot = key & last
    while words[slot, 0] != key and words[slot, 0]:
        slot = (slot + _ONE) & last
    return slot


@compiled
def _score_ids(
    slots: Slots, values: Values, ranges: Ranges, backs_off: bool, unseen: float, ids: Ids
) -> float:
    top = len(ranges)
    windows = np.empty((len(ids) - 1, top), np.int32)
    for row in range(len(windows)):
        for column in range(top):
            windows[row, column] = ids[np.uint64(max(row + column + 2 - top, 0))]
    total, product = 0.0, 1.0
    for prob in score_windows(slots, values, ranges, backs_off, unseen, windows)[0]:
        # A logarithm is slow, so one is taken only before the product could underflow.
        if min(product, prob) < 1e-140:
            total, product = total + math.log10(product), 1.0
        product *= prob
    return total + math.log10(product)
