"""Which mathematical answers are equal, as Math-Verify judges in a process of its own."""

import json
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.imports import require_extra
from tallygram.evaluation.extraction.math_guards import pairs_to_compare, verdict_by_spelling
from tallygram.evaluation.extraction.math_notation import as_latex

# Of processor time, for one comparison. Math-Verify's own limit is the same.
SECONDS = 5.0
# Until the rows are joined, this tells a text without an answer from a missing one.
NO_ANSWER = "(no match)"
# The column that says whether a comparison of the row's answers was given up.
TIMED_OUT = "timed_out"


def require_math() -> None:
    require_extra("math", "--extract math", "math_verify")


def with_equal_answers_alike(examples: pl.DataFrame) -> pl.DataFrame:
    """Respell each answer in `pred` that equals `gold` as the gold, and equal samples alike.

    The column `TIMED_OUT` is added.
    """
    has_samples = examples["pred"].dtype == pl.List
    respelled: list[str | list[str | None] | None] = []
    timed_out = []
    with closing(_Judge()) as judge:
        for gold, pred in examples.select("gold", "pred").iter_rows():
            golds = gold if isinstance(gold, list) else [gold]
            given_up_before = judge.given_up
            if pred is None:
                respelled.append(None)
            elif has_samples:
                respelled.append(_alike(judge, golds, pred))
            else:
                respelled.append(_alike(judge, golds, [pred])[0])
            timed_out.append(judge.given_up > given_up_before)
    return examples.with_columns(
        pl.Series("pred", respelled, examples["pred"].dtype),
        pl.Series(TIMED_OUT, timed_out, pl.Boolean),
    )


def _alike(judge: "_Judge", golds: list[str | None], samples: list[str | None]) -> list[str | None]:
    """Give each sample the first spelling of its value, among the golds and then the samples."""
    spellings = [gold for gold in golds if gold is not None]
    respelled: list[str | None] = []
    for sample in samples:
        if sample is not None and sample != NO_ANSWER and sample not in spellings:
            equal = next((known for known in spellings if judge.are_equal(known, sample)), None)
            if equal is None:
                spellings.append(sample)
            else:
                sample = equal
        respelled.append(sample)
    return respelled


class _Judge:
    """Asks the worker, which starts when it is first needed and again after it ran out of time.

    Math-Verify's own time limit works only on a main thread, and `multiprocessing` cannot start
    a child from a Dask worker, which is a daemon.
    """

    def __init__(self) -> None:
        self._worker: subprocess.Popen[str] | None = None
        self._verdicts: dict[tuple[str, str], bool | None] = {}
        self._too_slow: set[str] = set()
        self.given_up = 0

    def are_equal(self, known: str, answer: str) -> bool:
        if (known, answer) not in self._verdicts:
            self._verdicts[known, answer] = self._verdict(known, answer)
        verdict = self._verdicts[known, answer]
        if verdict is None:
            self.given_up += 1
        return bool(verdict)

    def _verdict(self, known: str, answer: str) -> bool | None:
        """Say whether two answers are equal, or give None if that takes too long."""
        verdict = verdict_by_spelling(known, answer)
        if verdict is not None:
            return verdict
        for pair in pairs_to_compare(as_latex(known), as_latex(answer)):
            verdict = self._asked(*pair)
            if verdict is not False:
                return verdict
        return False

    def _asked(self, known: str, answer: str) -> bool | None:
        if known in self._too_slow or answer in self._too_slow:
            return None
        worker = self._worker or self._started()
        assert worker.stdin and worker.stdout
        print(json.dumps([known, answer]), file=worker.stdin, flush=True)
        verdict = worker.stdout.readline()
        if not verdict:
            self.close()
            self._too_slow.add(answer)
            return None
        return bool(json.loads(verdict))

    def _started(self) -> "subprocess.Popen[str]":
        require_math()
        program = Path(__file__).with_name("math_worker.py")
        self._worker = subprocess.Popen(
            [sys.executable, "-P", program, str(SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self._worker.stdout
        if not self._worker.stdout.readline():
            raise InputError(
                "--extract math cannot start Math-Verify; "
                "see why with: python -c 'import math_verify'"
            )
        return self._worker

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
            with suppress(BrokenPipeError):
                self._worker.communicate()
            self._worker = None
