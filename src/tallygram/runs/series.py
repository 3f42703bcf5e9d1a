"""Which runs of a folder follow one another: those of one task, on the same gold data."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from tallygram.runs.run import Run


def tasks_differ(first: Run, second: Run) -> bool:
    """Whether both name a task, and not the same. A run that names none may be of any."""
    return len({first.task, second.task} - {None}) > 1


def history_of(run: Run, runs: Sequence[Run]) -> list[Run]:
    """Those of `runs` among which its baseline is sought. Trials serve only trials."""
    own = [each for each in runs if each.kind == run.kind and not tasks_differ(each, run)]
    regular = [each for each in own if not each.trial]
    return own if run.trial and not regular else regular


def passing_runs(runs: Sequence[Run], gate: str) -> list[Run]:
    """Those of `runs` that can be this gate's baseline, oldest first.

    A run that the gate never judged may be a regression. So it serves only until a run has passed
    the gate, and one from before the gate's first use is preferred.
    """

    def judged(run: Run) -> bool:
        return any(_without_tolerance(each.gate) == _without_tolerance(gate) for each in run.gates)

    sound = [run for run in runs if run.passed is not False]
    earlier = [run for run in takewhile(lambda run: not judged(run), runs) if run in sound]
    return [*filter(judged, sound)] or earlier or sound


def _without_tolerance(gate: str) -> str:
    return re.sub(r" by \S+$", "", gate)


def gold_name(run: Run) -> str:
    return str(_gold_files(run)[0]["name"]) if _gold_files(run) else ""


def gold_hashes(run: Run) -> list[str | None]:
    return [file.get("sha256") for file in _gold_files(run)]


def same_source(first: Run, second: Run) -> bool:
    """Whether the gold data are one column of the same bytes, or of dated files of one name."""
    if first.kind != second.kind:
        return False
    if first.examples_key and first.examples_key == second.examples_key:
        return True
    columns = {run.settings.get("gold_column") for run in (first, second)}
    if len(columns - {None}) > 1:
        return False
    # A job names by its absolute path what a command line names by a relative one.
    paths = (PurePath(re.sub("[0-9]+", "0", gold_name(run))).parts[::-1] for run in (first, second))
    same_bytes = gold_hashes(first) == gold_hashes(second)
    return same_bytes or all(a == b for a, b in zip(*paths, strict=False))


def other_labels(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether most labels of the smaller set are new. All sets of span tags share O."""
    a, b = {*first} - {"O"}, {*second} - {"O"}
    return 2 * len(a & b) < min(len(a), len(b))


def _gold_files(run: Run) -> list[Mapping[str, Any]]:
    golds = (each for each in run.inputs if each.role in ("gold", "text"))
    return [file for gold in golds for file in gold.files or ()]
