"""Finding many children in one layer of a tree of contexts."""

import numpy as np
from numpy.typing import NDArray

from tallygram.compiling import compiled


@compiled
def find_rows(
    keys: NDArray[np.int64], parents: NDArray[np.int32], words: NDArray[np.int32]
) -> NDArray[np.int32]:
    """The row of each (parent, word) among the sorted keys, or -1, as also for a parent of -1.

    Only a parent's own children are searched, and most parents have one or two.
    """
    known = (keys[-1] >> 32) + 1 if len(keys) else 0
    firsts = np.zeros(known + 1, np.int32)
    for place in range(len(keys)):
        firsts[(keys[place] >> 32) + 1] = place + 1
    for place in range(known):
        firsts[place + 1] = max(firsts[place + 1], firsts[place])

    rows = np.full(len(parents), -1, np.int32)
    for query in range(len(parents)):
        parent = np.int64(parents[query])
        if 0 <= parent < known and firsts[parent] < firsts[parent + 1]:
            key = parent << 32 | words[query]
            row, size = np.int64(firsts[parent]), np.int64(firsts[parent + 1] - firsts[parent])
            while size > 1:  # without a branch to mispredict
                half = size >> 1
                row += half * (keys[row + half] <= key)
                size -= half
            rows[query] = row if keys[row] == key else -1
    return rows
