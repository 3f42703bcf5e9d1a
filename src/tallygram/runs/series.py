"""Which stored runs follow one another, and which of them a gate compares with."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from tallygram.runs.run import Run

_DATE = re.compile(r"[0-9]{4}[-_]?[0-9]{2}[-_]?[0-9]{2}")


def in_order(runs: Iterable[Run]) -> list[Run]:
    """The regular runs, from the earliest date to the latest."""
    return sorted((run for run in runs if not run.trial), key=lambda run: run.place)


def tasks_differ(first: Run, second: Run) -> bool:
    """Whether both name a task, and not the same. A run that names none may be of any."""
    return len({first.task, second.task} - {None}) > 1


def with_tasks(runs: Sequence[Run]) -> list[Run]:
    """One folder's runs, where one that names no task has that of the runs which it repeats.

    A job's step names its task, and the same evaluation as a command does not.
    """
    tasks: dict[tuple[object, ...], set[str]] = {}
    for run in runs:
        if run.task and (repeated := _what_is_evaluated(run)):
            tasks.setdefault(repeated, set()).add(run.task)
    named = []
    for run in runs:
        own = set() if run.task else tasks.get(_what_is_evaluated(run), set())
        named.append(replace(run, task=min(own)) if len(own) == 1 else run)
    return named


def _what_is_evaluated(run: Run) -> tuple[object, ...]:
    """Its systems, signature and gold data, or nothing if those data have no hash."""
    gold = [run.examples_key] if run.examples_key else gold_hashes(run)
    if not gold or None in gold:
        return ()
    systems = frozenset([*run.rows, *run.absent])
    return run.kind, run.signature, systems, str(run.settings.get("gold_column")), *gold


def runs_before(run: Run, stored: Sequence[Run]) -> list[Run]:
    """The regular runs of its kind and task with an earlier date, in order."""
    own = [each for each in in_order(stored) if each.kind == run.kind]
    own = [each for each in own if not tasks_differ(each, run) and each.run_id != run.run_id]
    earlier = [each for each in own if each.place < run.place]
    # A team's first dated run may stand for yesterday, and its undated ones were made today.
    return earlier or [each for each in own if not each.is_dated and each.run_id < run.run_id]


def runs_under_another_task(run: Run, stored: Sequence[Run]) -> list[Run]:
    """The earlier runs of a task that this run seems to continue under a new name."""
    others = [each for each in in_order(stored) if each.kind == run.kind and each.place < run.place]
    for last in {each.task: each for each in others}.values():
        # A task that has run in this very job was not renamed. Two tasks of one day may well share
        # their gold data, but seldom their systems too.
        is_earlier = last.day < run.day or last.rows.keys() & run.rows.keys()
        if last.date != run.date and is_earlier and _same_gold(last, run):
            return [each for each in others if each.task == last.task]
    return []


def backfilled(runs: Sequence[Run], system: str) -> set[str]:
    """The ids of the system's runs that were made after one with a later date, and not accepted."""
    late, latest = set(), None
    for run in sorted((run for run in runs if system in run.rows), key=lambda run: run.run_id):
        if latest is None or run.place > latest:
            latest = run.place
        elif not run.settings.get("accept"):
            late.add(run.run_id)
    return late


def passing_runs(runs: Sequence[Run], system: str, gate: str) -> list[Run]:
    """Of a system's runs in order: those since its last start that this gate did not fail.

    A start is a run that was accepted, or the last one before the gate was first used. Any other
    run that the gate never saw may be a regression, and is left out.
    """
    wanted, passing, in_use = _without_tolerance(gate), [], False
    for run in runs:
        own = [each for each in run.gates if each.system == system]
        seen = [each for each in own if _without_tolerance(each.gate) == wanted]
        failed = any(each.passed is False for each in seen or own)
        if any(each.accepted for each in seen) or (run.settings.get("accept") and not seen):
            passing = [run]
        elif seen and not failed:
            passing.append(run)
        elif not (seen or in_use or failed):
            passing = [run]
        in_use = in_use or bool(seen)
    return passing


def baselines_among(passing: Sequence[Run], system: str) -> list[Run]:
    """The last passing run, then those 2, 4, 8 and so on back, and the first.

    The older ones catch a slow slide. The best run would be no fair baseline: it is a lucky one.
    """
    steps = (2**power for power in range(len(passing).bit_length()))
    chosen = [*(passing[-step] for step in steps), *passing[:1]]
    # A run that dropped rows cannot vouch for them, so the fullest counts as well.
    if passing and passing[-1].settings.get("missing") == "drop":
        alike = [run for run in passing[::-1] if run.examples_key or _same_gold(run, passing[-1])]
        chosen.append(max(alike, key=lambda run: run.rows[system]["matched"]))
    return list({run.run_id: run for run in chosen}.values())


def _without_tolerance(gate: str) -> str:
    return re.sub(r" by \S+$", "", gate)


def gold_name(run: Run) -> str:
    return str(_gold_files(run)[0]["name"]) if _gold_files(run) else ""


def gold_hashes(run: Run) -> list[str | None]:
    return [file.get("sha256") for file in _gold_files(run)]


def same_source(first: Run, second: Run) -> bool:
    """Whether the gold data are the same, or are files whose paths differ only in their numbers."""
    return _same_gold(first, second, varying=re.compile("[0-9]+"))


def _same_gold(first: Run, second: Run, varying: re.Pattern[str] = _DATE) -> bool:
    if first.kind != second.kind:
        return False
    if first.examples_key and first.examples_key == second.examples_key:
        return True
    columns = {run.settings.get("gold_column") for run in (first, second)}
    if len(columns - {None}) > 1:
        return False
    # A job names by its absolute path what a command line names by a relative one.
    paths = (PurePath(varying.sub("0", gold_name(run))).parts[::-1] for run in (first, second))
    same_bytes = gold_hashes(first) == gold_hashes(second)
    return same_bytes or all(a == b for a, b in zip(*paths, strict=False))


def other_labels(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether most labels of the smaller set are new. All sets of span tags share O."""
    a, b = {*first} - {"O"}, {*second} - {"O"}
    return 2 * len(a & b) < min(len(a), len(b))


def _gold_files(run: Run) -> list[Mapping[str, Any]]:
    golds = (each for each in run.inputs if each.role in ("gold", "text"))
    return [file for gold in golds for file in gold.files or ()]
