"""Compiled loops over token ids, for what no engine expresses: n-gram matching and LCS.

Texts are stretches of one array: text i is `ids[bounds[i]:bounds[i + 1]]`.
"""

from collections import Counter
from functools import reduce
from itertools import product
from operator import or_

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import compiled, compiled_if_slow

Ids = NDArray[np.int32]
Places = NDArray[np.int64]
Bits = NDArray[np.uint64]

_ONE = np.uint64(1)
_ALL = np.uint64(2**64 - 1)


@compiled
def _slot(keys: Places, mask: int, key: int) -> np.uint64:
    """Where `key` is, or would go, in an open-addressing table whose free slots hold -1."""
    slot = np.uint64((key * 0x2545F4914F6CDD1D) >> 36 & mask)
    # One test for "neither free nor this key", since a test for either alone is hard to predict.
    while min(keys[slot] + 1, keys[slot] ^ key) > 0:
        slot = (slot + _ONE) & np.uint64(mask)
    return slot


@compiled
def _table_size(tokens: int) -> int:
    """A short text's table is nearly empty, so that its keys seldom collide."""
    size = 2048
    while size < 4 * tokens:
        size *= 2
    return size


def _matches_by_counters(
    ids: Ids, bounds: Places, preds: Places, first_refs: Places, end_refs: Places, orders: int
) -> Places:
    def ngrams(text: int, n: int) -> Counter[tuple[int, ...]]:
        tokens = ids[bounds[text] : bounds[text + 1]].tolist()
        return Counter(zip(*(tokens[shift:] for shift in range(n)), strict=False))

    matches = np.zeros((len(preds), orders), np.int64)
    for row, n in product(range(len(preds)), range(1, orders + 1)):
        references = (ngrams(ref, n) for ref in range(first_refs[row], end_refs[row]))
        matches[row, n - 1] = (ngrams(preds[row], n) & reduce(or_, references)).total()
    return matches


@compiled_if_slow(lambda ids, *rest: 3e-7 * len(ids) * rest[-1], _matches_by_counters)
def clipped_matches(
    ids: Ids, bounds: Places, preds: Places, first_refs: Places, end_refs: Places, orders: int
) -> Places:
    """For each prediction and order: its n-grams that a reference has too.

    Each counts at most as often as it occurs in one of the texts `first_refs[i]:end_refs[i]`.
    An n-gram is named by the slot of its first n - 1 tokens and its last token, so all is exact.
    No loop branches on whether an n-gram matches, since that is as hard to predict as a coin.
    """
    matches = np.zeros((len(preds), orders), np.int64)
    longest = (bounds[preds + 1] - bounds[preds]).max()
    keys = np.full(_table_size(longest), -1, np.int64)
    # For each slot: occurrences in the prediction, those matched, and those in this reference.
    wanted, taken, seen = np.zeros((3, len(keys)), np.int32)
    pred_slots = np.empty(longest, np.int64)
    ref_slots = np.empty((bounds[end_refs] - bounds[first_refs]).max(), np.int64)

    for row in range(len(preds)):
        pred = ids[bounds[preds[row]] : bounds[preds[row] + 1]]
        base, mask = bounds[first_refs[row]], _table_size(len(pred)) - 1
        pred_slots[: len(pred)] = 0
        ref_slots[: bounds[end_refs[row]] - base] = 0
        for shift in range(min(orders, len(pred))):
            for start in range(len(pred) - shift):
                key = pred_slots[start] << 32 | pred[start + shift]
                pred_slots[start] = slot = _slot(keys, mask, key)
                keys[slot] = key
                wanted[slot] += 1
            found = 0
            for ref in range(first_refs[row], end_refs[row]):
                tokens = ids[bounds[ref] + shift : bounds[ref + 1]]
                slots = ref_slots[bounds[ref] - base :]
                for start in range(len(tokens)):
                    # An absent n-gram gets a free slot, which begins no key of the next order.
                    slots[start] = slot = _slot(keys, mask, slots[start] << 32 | tokens[start])
                    seen[slot] += 1
                    is_new = (taken[slot] < seen[slot]) & (seen[slot] <= wanted[slot])
                    taken[slot] += is_new
                    found += is_new
                for start in range(len(tokens)):
                    seen[slots[start]] = 0
            matches[row, shift] = found
            for start in range(len(pred) - shift):
                used = pred_slots[start]
                keys[used], wanted[used], taken[used] = -1, 0, 0
    return matches


def _lcs_steps(bounds: Places, refs: Places, preds: Places) -> int:
    lengths = np.diff(bounds)
    return int(((lengths[refs] // 64 + 1) * lengths[preds] + 2 * lengths[refs]).sum())


@compiled
def _lcs(ref: Ids, pred: Ids, positions: Bits, carries: Bits, trace: Bits) -> int:
    """The LCS length, 64 reference tokens at a time (Hyyrö, 2004).

    If `trace` is not empty, it gets a word for each such block and each token of the prediction,
    in which bit i is clear where reference token i makes the LCS longer.
    """
    length = 0
    carries[: len(pred)] = 0
    for block in range((len(ref) + 63) // 64):
        tokens = ref[64 * block : 64 * block + 64]
        for bit in range(len(tokens)):
            positions[tokens[bit]] |= _ONE << np.uint64(bit)
        state = _ALL
        for column in range(len(pred)):
            hit = state & positions[pred[column]]
            partial = state + hit
            total = partial + carries[column]
            carries[column] = partial < state or total < partial
            state = total | (state - hit)
            if len(trace):
                trace[block * len(pred) + column] = state
        for bit in range(len(tokens)):
            positions[tokens[bit]] = 0
            length += (state >> np.uint64(bit)) & _ONE == 0
    return length


@compiled_if_slow(lambda ids, bounds, refs, preds, _: 1e-6 * _lcs_steps(bounds, refs, preds))
def lcs_lengths(ids: Ids, bounds: Places, refs: Places, preds: Places, words: int) -> Places:
    lengths = np.empty(len(refs), np.int64)
    positions, carries = np.zeros(words, np.uint64), np.empty(len(ids), np.uint64)
    for row in range(len(refs)):
        ref = ids[bounds[refs[row]] : bounds[refs[row] + 1]]
        pred = ids[bounds[preds[row]] : bounds[preds[row] + 1]]
        lengths[row] = _lcs(ref, pred, positions, carries, carries[:0])
    return lengths


def _seconds_for_union(
    ids: Ids, bounds: Places, sentences: Places, refs: Places, preds: Places, words: int
) -> float:
    """Each sentence meets each word of the other text."""
    counts, lengths = np.diff(sentences), np.diff(bounds[sentences])
    blocks = counts + lengths // 64
    return 1.5e-6 * int((blocks[refs] * lengths[preds] + counts[preds] * lengths[refs]).sum())


@compiled_if_slow(_seconds_for_union)
def union_lcs_hits(
    ids: Ids, bounds: Places, sentences: Places, refs: Places, preds: Places, words: int
) -> Places:
    """ROUGE-Lsum's hits. Here `bounds` cuts out sentences, and text i has `sentences[i:i + 2]`."""
    hits = np.zeros(len(refs), np.int64)
    positions, carries = np.zeros(words, np.uint64), np.empty(len(ids), np.uint64)
    unused, in_union = np.zeros(words, np.int32), np.zeros(len(ids), np.uint8)
    trace = np.empty(1024, np.uint64)
    for row in range(len(refs)):
        first, end = sentences[preds[row]], sentences[preds[row] + 1]
        for token in ids[bounds[first] : bounds[end]]:
            unused[token] += 1
        for ref_sentence in range(sentences[refs[row]], sentences[refs[row] + 1]):
            ref = ids[bounds[ref_sentence] : bounds[ref_sentence + 1]]
            for pred_sentence in range(first, end):
                pred = ids[bounds[pred_sentence] : bounds[pred_sentence + 1]]
                if len(trace) < (len(ref) // 64 + 1) * len(pred):
                    trace = np.empty((len(ref) // 64 + 1) * len(pred), np.uint64)
                left = _lcs(ref, pred, positions, carries, trace)
                # Which LCS is taken matters. This is the way back that rouge-score takes.
                i, j = len(ref) - 1, len(pred) - 1
                while left:
                    if ref[i] == pred[j]:
                        in_union[i] = 1
                        i, j, left = i - 1, j - 1, left - 1
                    elif (trace[(i >> 6) * len(pred) + j] >> np.uint64(i & 63)) & _ONE:
                        i -= 1
                    else:
                        j -= 1
            for i in range(len(ref)):
                if in_union[i] and unused[ref[i]]:
                    unused[ref[i]] -= 1
                    hits[row] += 1
                in_union[i] = 0
        for token in ids[bounds[first] : bounds[end]]:
            unused[token] = 0
    return hits
