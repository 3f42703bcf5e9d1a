"""Cutting texts at spaces and numbering the chunks, for text that repays loading a compiler."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.compiling import Octets, compiled, octets_of

Bytes = NDArray[np.uint8]
Places = NDArray[np.int64]
Numbers = NDArray[np.uint32]

_SPACE = ord(" ")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_TABLE_BITS = 17
# By a chunk's length, the bits of eight bytes that belong to it.
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_TAIL_MASKS = _MASKS[np.arange(-8, 8).clip(0)]


def number_chunks(texts: pl.Series) -> tuple[pl.Series, Numbers, Places]:
    """The distinct chunks, every chunk's place among them, and how many chunks each text has."""
    _, offsets, content = texts.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1)
    # So that sixteen bytes can be read at once from any place.
    data = np.concatenate([np.frombuffer(content, np.uint8), np.zeros(16, np.uint8)])
    starts, sizes, lengths = _cut(data, bounds, int(np.count_nonzero(data == _SPACE)) + len(texts))
    numbers, bits = np.empty(len(starts), np.uint32), _FIRST_TABLE_BITS
    while not len(firsts := _number(octets_of(data), starts, sizes, bits, numbers)):
        bits += 2
    spelled = _spell(data, starts[firsts], sizes[firsts])[:-1].tobytes()
    return pl.Series("word", [spelled]).cast(pl.String).str.split(" ").explode(), numbers, lengths


@compiled
def _cut(data: Bytes, bounds: Places, chunks: int) -> tuple[Numbers, Numbers, Places]:
    starts, sizes = np.empty(chunks + 1, np.uint32), np.empty(chunks, np.uint32)
    lengths, done = np.empty(len(bounds) - 1, np.int64), np.uint64(0)
    for text in range(len(lengths)):
        first, starts[done] = done, bounds[text]
        done += np.uint64(1)
        for place in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            starts[done] = place + np.uint64(1)  # kept only after a space, without a branch
            done += np.uint64(data[place] == _SPACE)
        starts[done], lengths[text] = bounds[text + 1] + 1, done - first
        for chunk in range(first, done):
            sizes[chunk] = starts[chunk + np.uint64(1)] - starts[chunk] - 1
    return starts[:done], sizes[:done], lengths


@compiled
def _number(octets: Octets, starts: Numbers, sizes: Numbers, bits: int, found: Numbers) -> Numbers:
    """Fill `found`, and return each distinct chunk's first place, or none if the table is full."""
    slots, distinct = np.full(1 << bits, -1, np.int32), 0
    firsts, keys = np.empty(len(slots) // 2, np.uint32), np.empty((len(slots) // 2, 2), np.uint64)
    for chunk in range(len(starts)):
        start, size = int(np.int64(starts[chunk])), int(np.int64(sizes[chunk]))
        # Up to 15 bytes and their number are their own key. Longer chunks are compared.
        head = octets[start] & _MASKS[min(size, 8)]
        tail = octets[start + 8] & _TAIL_MASKS[min(size, 15)] | np.uint64(min(size, 16) << 56)
        hashed = (head * _MIXER ^ tail) * _MIXER
        for offset in range(15, size, 8):
            hashed ^= (
                hashed >> np.uint64(32) ^ octets[start + offset] & _MASKS[min(size - offset, 8)]
            )
            hashed *= _MIXER
        slot = hashed >> np.uint64(64 - bits)  # unsigned places need no test for negative ones
        while slots[slot] >= 0:
            known = np.uint32(slots[slot])
            same = (keys[known, 0] == head) & (keys[known, 1] == tail)
            if same and size > 15:
                other = firsts[known]
                same = sizes[other] == size
                for offset in range(15, size if same else 0, 8):
                    differing = octets[start + offset] ^ octets[starts[other] + offset]
                    same &= differing & _MASKS[min(size - offset, 8)] == 0
            if same:
                break
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if slots[slot] < 0:
            if distinct == len(firsts):
                return firsts[:0]
            slots[slot], firsts[distinct], keys[distinct] = distinct, chunk, (head, tail)
            distinct += 1
        found[chunk] = slots[slot]
    return firsts[:distinct]


@compiled
def _spell(data: Bytes, starts: Numbers, sizes: Numbers) -> Bytes:
    spelled, done = np.full(np.int64(sizes.sum()) + len(sizes), _SPACE, np.uint8), 0
    for chunk in range(len(starts)):
        for offset in range(sizes[chunk]):
            spelled[done + offset] = data[starts[chunk] + offset]
        done += sizes[chunk] + 1
    return spelled


@compiled
def spread(
    chunks: Numbers, lengths: Places, tokens: Numbers, sizes: Places
) -> tuple[Numbers, Places]:
    """Each chunk replaced by its tokens, and each text's length in tokens."""
    starts, total = np.cumsum(sizes) - sizes, 0
    for chunk in chunks:
        total += sizes[chunk]
    ids, longer = np.empty(total + 1, np.uint32), np.empty(len(lengths), np.int64)
    read = written = 0
    for text in range(len(lengths)):
        first = written
        for chunk in chunks[read : read + lengths[text]]:
            # Most chunks are one token, which is copied without a loop to mispredict.
            ids[np.uint64(written)] = tokens[np.uint64(min(starts[chunk], len(tokens) - 1))]
            for offset in range(1, sizes[chunk]):
                ids[np.uint64(written + offset)] = tokens[np.uint64(starts[chunk] + offset)]
            written += sizes[chunk]
        read, longer[text] = read + lengths[text], written - first
    return ids[:total], longer
