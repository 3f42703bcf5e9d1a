"""What the entries in a report's manifest say of its runs."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

from tallygram.command.errors import some_of
from tallygram.inputs.settings import CorpusReading
from tallygram.runs.statistics.metric import Metric
from tallygram.sql.runs.views import is_trial

Run = dict[str, Any]
Warn = Callable[[str], None]

# The settings that decide what text `score` finds in a file.
_READING = (
    *("split", "text_column", "input_format", "encoding"),
    *("delimiter", "quotes", "no_header", "skip_titles", "sheet"),
)

FIRST_RUN = "nothing to compare with: this is the first run of its kind"


def declared_metrics(run: Run) -> dict[str, Metric]:
    """By name. A run that stored no declarations has the built-in ones of its kind."""
    if "metrics" in run:
        return {each["name"]: Metric(**each) for each in run["metrics"]}
    # Imported here, so that a query does not wait for NumPy and Polars.
    from tallygram.evaluation.kinds import built_in_metrics

    return {metric.name: metric for metric in built_in_metrics(run["kind"])}


def signature_of(run: Run, metric: str | None = None) -> str:
    """What two runs must share for this metric of theirs to compare.

    A score's is completed from its settings, because older runs stored it without them.
    """
    if run["kind"] != "score":
        return str(run["signature"]) + ("|fold:none" if _kept_spellings_apart(run) else "")
    settings, options = run["settings"], CorpusReading.declarations()
    names = [n for n in _READING if settings.get(n) not in (None, "lines", options[n].default)]
    names += ["top_k"] if metric == "top_k_accuracy" else []
    scoring = re.split(rf"\|(?:{'|'.join(_READING)}):", run["signature"])[0]
    # A neural model is named in the signature, but its figures compare with its successor's.
    unneeded = ["model"] if metric else []
    if metric not in (None, "bits_per_byte"):
        unneeded += ["bytes", "unknown"]  # these two define bits per byte, and nothing else
    own = [part for part in scoring.split("|") if part.partition(":")[0] not in unneeded]
    return "|".join([*own, *(f"{name}:{settings[name]}" for name in names)])


def _kept_spellings_apart(run: Run) -> bool:
    """Whether a release up to 0.2 counted a label in another spelling as wrong.

    Its only record of that is this warning, which no later release writes.
    """
    twins = "gold and predicted labels differ only in spelling"
    return any(warning.startswith(twins) for warning in run["warnings"])


def surviving_runs(folder: Path, runs: Sequence[Run], warn: Warn) -> list[Run]:
    """The runs that were not deleted by hand."""
    deleted = [run["run_id"] for run in runs if not (folder / run["tables"]).is_dir()]
    if deleted:
        warn(
            f"{folder} lists runs whose folders were deleted, and they are left out: "
            f"{some_of(deleted)}; `tallygram forget {folder} --run ID` takes one off the list"
        )
    return [run for run in runs if run["run_id"] not in deleted]


def tasks_differ(first: Run, second: Run) -> bool:
    """A run that names no task may be of any."""
    return len({first.get("task"), second.get("task")} - {None}) > 1


def history_of(run: Run, runs: Sequence[Run]) -> list[Run]:
    """Those of `runs` among which its baseline is sought. Trials serve only trials."""
    own = [each for each in runs if each["kind"] == run["kind"] and not tasks_differ(each, run)]
    regular = [each for each in own if not is_trial(each)]
    return own if is_trial(run) and not regular else regular


def _identity(gate: str) -> str:
    """A gate keeps its baseline when its tolerance changes."""
    return re.sub(r" by \S+$", "", gate)


def passing_runs(runs: Sequence[Run], gate: str) -> list[Run]:
    """Those of `runs` that can be this gate's baseline, oldest first.

    A run that the gate never judged may be a regression. So it serves only until a run has passed
    the gate, and one from before the gate's first use is preferred.
    """

    def judged(run: Run) -> bool:
        return any(_identity(verdict["gate"]) == _identity(gate) for verdict in run["gates"])

    sound = [run for run in runs if run["passed"] is not False]
    earlier = [run for run in takewhile(lambda run: not judged(run), runs) if run in sound]
    return [*filter(judged, sound)] or earlier or sound


def gold_name(run: Run) -> str:
    return str(_files(run)[0]["name"]) if _files(run) else ""


def gold_hashes(run: Run) -> list[str | None]:
    return [file.get("sha256") for file in _files(run)]


def same_source(first: Run, second: Run) -> bool:
    """The same column of the same bytes, or of files whose paths differ only in their numbers."""
    if first["kind"] != second["kind"]:
        return False
    if first.get("examples_key") and first["examples_key"] == second.get("examples_key"):
        return True
    columns = {run["settings"].get("gold_column") for run in (first, second)}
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


def _files(run: Run) -> list[dict[str, Any]]:
    golds = (each for each in run["inputs"] if each["role"] in ("gold", "text"))
    return [file for gold in golds for file in gold.get("files", ())]
