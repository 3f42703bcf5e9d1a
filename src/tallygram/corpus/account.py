"""Which stored runs of the cleaning commands are the steps of one account."""

from collections.abc import Sequence
from itertools import pairwise

from tallygram.runs.run import Run, RunInput

# The roles of a step's inputs. Each is named by its whole path or URL, and counts its documents.
READ, KEPT = "documents", "output"


def earlier_steps(run: Run, stored: Sequence[Run]) -> list[Run]:
    """The steps that ran in the same job, and those whose output these read, in order."""
    steps = [each for each in stored if _part(each, KEPT)]
    # Of a step that was run again for the same night, only the last run counts.
    of_job = {
        (each.kind, _place(each, READ), _place(each, KEPT)): each
        for each in [*steps, run]
        if (each.night, each.trial) == (run.night, run.trial)
    }
    shown, waiting = {}, [*of_job.values()]
    while waiting:
        step = waiting.pop()
        shown[step.run_id] = step
        writers = [each for each in steps if each.run_id < step.run_id and _reads(step, each)]
        if writers and _follows(step, writers[-1]):
            waiting.append(writers[-1])
    return [shown[run_id] for run_id in sorted(shown) if run_id != run.run_id]


def is_one_chain(steps: Sequence[Run]) -> bool:
    """Whether each step read just what the one before it kept, so that their losses add up."""
    return all(_follows(second, first) for first, second in pairwise(steps))


def _follows(step: Run, before: Run) -> bool:
    read, kept = _part(step, READ), _part(before, KEPT)
    return _reads(step, before) and read is not None and kept is not None and read.rows == kept.rows


def _reads(step: Run, before: Run) -> bool:
    output = _place(before, KEPT)
    return bool(output) and f"{_place(step, READ)}/".startswith(f"{output}/")


def _part(run: Run, role: str) -> RunInput | None:
    return next((each for each in run.inputs if each.role == role), None)


def _place(run: Run, role: str) -> str:
    part = _part(run, role)
    return part.name if part else ""
