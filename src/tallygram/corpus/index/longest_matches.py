"""The loop that finds, for each word of some texts, the longest match that starts there."""

from tallygram.command.compiling import compiled_if_slow
from tallygram.store.arrays import Array

# From a match this long, those that start within it are not each sought, which would be quadratic.
_LONG = 32


@compiled_if_slow(lambda *arrays: 2e-5 * len(arrays[-1]))
def extend_matches(
    codes: Array,
    suffixes: Array,
    asked: Array,
    starts: Array,
    word_at: Array,
    lows: Array,
    highs: Array,
    lengths: Array,
    ends: Array,
) -> None:
    """Raise `ends` to the word at which each one's match in this segment ends.

    `asked` has the texts' bytes in the segment's codes, `starts` where each word begins in them,
    and `word_at` the word of each byte. `lows` and `highs` bound the suffixes that begin with each
    word, and `lengths` are those of the texts.
    """

    def match_end(word: int, stop: int) -> int:
        # A binary search passes the suffixes that share most with what it seeks. All those
        # between its bounds share as much as the lesser bound does (Manber and Myers 1993).
        low, high, start = lows[word], highs[word], starts[word]
        below = above = most = 0
        while low < high:
            middle = (low + high) // 2
            position, same = suffixes[middle], min(below, above)
            while start + same < stop and codes[position + same] == asked[start + same]:
                same += 1
            most = max(most, same)
            if start + same == stop:
                break
            if codes[position + same] < asked[start + same]:
                low, below = middle + 1, same
            else:
                high, above = middle, same
        return int(word_at[start + most])

    word = 0
    for length in lengths:
        text_end = word + length
        stop = starts[text_end]
        while word < text_end:
            end, last = match_end(word, stop), word
            beyond = end if end - word > _LONG else word
            while beyond - last > 1:
                halfway = (last + beyond) // 2
                if match_end(halfway, stop) == end:
                    last = halfway
                else:
                    beyond = halfway
            for each in range(word, last + 1):
                ends[each] = max(ends[each], end)
            word = last + 1
