"""A program that reads pairs of expressions, as lines of JSON, and prints whether each is equal."""

import json
import logging
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify

_NORMALIZATION = replace(LatexExtractionConfig().normalization_config, units=False)
_CONFIG = LatexExtractionConfig(boxed_match_priority=0, normalization_config=_NORMALIZATION)


@lru_cache(maxsize=4096)
def _parsed(answer: str) -> Any:
    boxed = rf"$\boxed{{{answer}}}$"
    # With any later match allowed, a part of what cannot be parsed would pass for the whole.
    return parse(boxed, [_CONFIG], extraction_mode="first_match", parsing_timeout=None)


def _leading_zeros(expression: Any) -> int:
    """Count the zeros after the decimal point of the smallest number in a parsed expression."""
    zeros = 0
    if getattr(expression, "is_number", False):
        with suppress(TypeError, ValueError, AttributeError):  # it has no finite value
            size = abs(expression.evalf(3))
            if 0 < size < 1:
                zeros = -int(f"{size:e}".partition("e")[2]) - 1
    is_matrix = hasattr(expression, "flat")
    parts = expression.flat() if is_matrix else getattr(expression, "args", ())
    return max([zeros, *map(_leading_zeros, parts)])


def _verified(gold: Any, answer: Any, zeros: int) -> bool:
    return bool(
        verify(
            gold,
            answer,
            float_rounding=max(6, zeros + 5),
            numeric_precision=max(15, zeros + 10),
            allow_set_relation_comp=True,
            timeout_seconds=None,
        )
    )


def _are_equal(gold: Any, answer: Any) -> bool:
    """Compare again with more places where values are small: to a fixed number, all are 0."""
    if not _verified(gold, answer, 0):
        return False
    zeros = max(map(_leading_zeros, [*gold, *answer]))
    return zeros <= 1 or _verified(gold, answer, zeros)


def main(seconds: float) -> None:
    logging.disable()
    _are_equal(_parsed("x + 1"), _parsed("1.5"))  # loads the grammar
    print("ready", flush=True)
    for line in sys.stdin:
        # Nothing handles this timer's signal, so the system ends the process even inside one long
        # multiplication. It counts processor time, so a busy machine gives the same verdicts.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        gold, answer = map(_parsed, json.loads(line))
        print(json.dumps(_are_equal(gold, answer)), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
