"""The formula of perplexity."""

import math
from typing import Any


def perplexity(log10_prob: Any, tokens: Any) -> Any:
    """Of numbers, NumPy arrays or Polars expressions."""
    try:
        return 10 ** (-log10_prob / tokens)
    except OverflowError:
        return math.inf
