"""A program that reads pairs of expressions, as lines of JSON, and prints whether each is equal."""

import json
import logging
import signal
import sys
from functools import lru_cache
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify


@lru_cache(maxsize=4096)
def _parsed(answer: str) -> Any:
    boxed = rf"$\boxed{{{answer}}}$"
    config = LatexExtractionConfig(boxed_match_priority=0)
    # With any later match allowed, a part of what cannot be parsed would pass for the whole.
    return parse(boxed, [config], extraction_mode="first_match", parsing_timeout=None)


def main(seconds: float) -> None:
    logging.disable()
    verify(_parsed("x + 1"), _parsed("1.5"), timeout_seconds=None)  # loads the grammar
    print("ready", flush=True)
    for line in sys.stdin:
        # Nothing handles this timer's signal, so the system ends the process even inside one long
        # multiplication. It counts processor time, so a busy machine gives the same verdicts.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        gold, answer = map(_parsed, json.loads(line))
        print(json.dumps(bool(verify(gold, answer, timeout_seconds=None))), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
