"""The loops behind the values of `clean`'s rules.

They take the code points of a batch's texts in a row, and the place where each text ends.
Words, lines and n-grams are compared by 64-bit hashes.
"""

import numpy as np
from numpy.typing import NDArray

from tallygram.command.compiling import compiled_if_slow

Codes = NDArray[np.uint32]
Kinds = NDArray[np.uint8]
Places = NDArray[np.int64]
Hashes = NDArray[np.uint64]

# A character's kind is a sum of these. The last three bits name a script without spaces.
SPACE, PUNCTUATION, MARK, LETTER, CONTENT = 1, 2, 4, 8, 16
HAN, HIRAGANA, KATAKANA, OTHER_UNSPACED = 32, 64, 96, 128
_SCRIPT = 224
# About as long as those scripts' words are, in letters.
_HAN_WORD, _OTHER_WORD = 2, 4

LONGEST_TOP, LONGEST_REPEATED = 4, 10
_BASE = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xD6E8FEB86659FD93)


@compiled_if_slow(lambda codes, *_: 1e-6 * len(codes))
def cut_words(codes: Codes, ends: Places, kinds: Kinds) -> tuple[Places, Places, Places]:
    """Where each word starts and stops, and the number of words up to each text's end."""
    starts, stops = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    word_ends = np.empty(len(ends), np.int64)
    place = words = 0
    for text, end in enumerate(ends):
        while place < end:
            kind = kinds[codes[place]]
            place += 1
            if kind & (SPACE | PUNCTUATION):
                continue
            starts[words], stop, script = place - 1, place, kind & _SCRIPT
            if script:
                room = (_HAN_WORD if script == HAN else _OTHER_WORD) - 1
                while place < end:
                    kind = kinds[codes[place]]
                    if room and kind & _SCRIPT == script:
                        room -= 1
                    elif not kind & MARK:
                        break
                    place += 1
                stop = place
            else:
                while place < end:
                    kind = kinds[codes[place]]
                    if kind & (SPACE | _SCRIPT):
                        break
                    place += 1
                    if not kind & PUNCTUATION:
                        stop = place
            stops[words] = stop
            words += 1
        word_ends[text] = words
    return starts[:words], stops[:words], word_ends


@compiled_if_slow(lambda codes, *_: 1e-6 * len(codes))
def hash_words(
    codes: Codes, starts: Places, stops: Places, kinds: Kinds
) -> tuple[Hashes, Hashes, Kinds]:
    """Each word's hash, the factor by which it shifts a hash before it, and its kinds together."""
    hashes, shifts = np.empty(len(starts), np.uint64), np.empty(len(starts), np.uint64)
    word_kinds = np.empty(len(starts), np.uint8)
    for word in range(len(starts)):
        value, shift, kind = np.uint64(0), np.uint64(1), np.uint8(0)
        for place in range(starts[word], stops[word]):
            value = value * _BASE + np.uint64(codes[place]) + np.uint64(1)
            shift *= _BASE
            kind |= kinds[codes[place]]
        hashes[word], shifts[word], word_kinds[word] = value, shift, kind
    return hashes, shifts, word_kinds


@compiled_if_slow(lambda hashes, *_: 5e-6 * len(hashes))
def count_words(
    hashes: Hashes, lengths: Places, word_kinds: Kinds, word_ends: Places, stop_words: Hashes
) -> Places:
    """A row for each text: words with content, their characters, words with a letter, and the
    number of different stop words."""
    counts = np.zeros((len(word_ends), 4), np.int64)
    first = 0
    for text, end in enumerate(word_ends):
        for word in range(first, end):
            if word_kinds[word] & CONTENT:
                counts[text, 0] += 1
                counts[text, 1] += lengths[word]
            if word_kinds[word] & LETTER:
                counts[text, 2] += 1
        for stop_word in stop_words:
            for word in range(first, end):
                if hashes[word] == stop_word:
                    counts[text, 3] += 1
                    break
        first = end
    return counts


@compiled_if_slow(lambda codes, *_: 1e-6 * len(codes))
def repeated_parts(codes: Codes, ends: Places, least_breaks: int) -> Places:
    """Split each text at so many line breaks or more. A row for each: its parts, those that repeat
    an earlier one, and their characters."""
    counts = np.zeros((len(ends), 3), np.int64)
    place = 0
    for text, end in enumerate(ends):
        seen = {np.uint64(0)}
        while place < end:
            start, stop, value = place, place, np.uint64(1)
            while place < end:
                while place < end and codes[place] != 10:
                    value = value * _BASE + np.uint64(codes[place])
                    place += 1
                stop = place
                while place < end and codes[place] == 10:
                    place += 1
                if place - stop >= least_breaks or place == end:
                    break
                value = value * _BASE + np.uint64(10)
            counts[text, 0] += 1
            if value in seen:
                counts[text, 1] += 1
                counts[text, 2] += stop - start
            seen.add(value)
    return counts


@compiled_if_slow(lambda hashes, *_: 2e-5 * len(hashes))
def ngram_characters(hashes: Hashes, shifts: Hashes, lengths: Places, word_ends: Places) -> Places:
    """A row for each text, whose column n has the characters in n-grams that Gopher counts.

    Up to LONGEST_TOP, that is every occurrence of the commonest n-gram (the first, of several),
    with a space between its words. Beyond, it is each n-gram that spells an earlier one, without
    spaces, and the search goes on after it. Both are as datatrove counts.
    """
    found = np.zeros((len(word_ends), LONGEST_REPEATED + 1), np.int64)
    first = 0
    for text, end in enumerate(word_ends):
        own, own_shifts, own_lengths = hashes[first:end], shifts[first:end], lengths[first:end]
        words, first, bits = len(own), end, 1
        # A sparse table is quicker, as long as it stays in the processor's cache.
        while 1 << bits < words * (8 if words < 4096 else 2):
            bits += 1
        slots = np.empty(1 << bits, np.uint32)  # one more than the place of an n-gram
        last_slot, to_slot = np.uint64(len(slots) - 1), np.uint64(64 - bits)
        spaced, joined, times = own.copy(), own.copy(), np.empty(words, np.int64)
        for n in range(2, min(words, LONGEST_REPEATED) + 1):
            ngrams, is_top = words - n + 1, n <= LONGEST_TOP
            last, last_shifts = own[n - 1 :], own_shifts[n - 1 :]
            for i in range(ngrams):
                joined[i] = joined[i] * last_shifts[i] + last[i]
            if is_top:
                for i in range(ngrams):
                    spaced[i] = spaced[i] * _MIXER + last[i]
                times[:] = 1
            keys, skip_to = spaced if is_top else joined, 0
            slots[:] = 0
            for i in range(ngrams):
                if i < skip_to:
                    continue
                slot = keys[i] * _MIXER >> to_slot
                while slots[slot] and keys[slots[slot] - 1] != keys[i]:
                    slot = (slot + np.uint64(1)) & last_slot
                if not slots[slot]:
                    slots[slot] = i + 1
                elif is_top:
                    times[slots[slot] - 1] += 1
                else:
                    found[text, n] += own_lengths[i : i + n].sum()
                    skip_to = i + n
            if is_top:
                top = times[:ngrams].argmax()
                found[text, n] = (own_lengths[top : top + n].sum() + n - 1) * times[top]
    return found
