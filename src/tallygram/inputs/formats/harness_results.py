"""The summary that lm-evaluation-harness writes beside its sample logs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.inputs.formats.score_log import Group, Recorded, is_figure


@dataclass(frozen=True)
class Summary:
    """One run's results. Its methods take `scores`: our name for each key METRIC,FILTER."""

    content: Any

    def recorded(self, task: str, scores: Mapping[str, str], documents: int) -> dict[str, Recorded]:
        """The task's figures, for a log of so many documents."""
        counted = self._part("n-samples", task).get("effective", documents)
        listed = self._part("configs", task).get("metric_list") or []
        ways = {e.get("metric"): e.get("aggregation") for e in listed if isinstance(e, dict)}
        figures, found = self._figures(task, scores), {}
        for key, score in scores.items():
            way = ways.get(key.rpartition(",")[0])
            if counted != documents:
                why = f"it had {counted} documents, and the log has {documents}"
            elif way and way != "mean":
                # A task's own function is recorded as its source.
                why = f"it aggregates them by {str(way).partition('(')[0].removeprefix('def ')}"
            else:
                why = "the task has its own aggregation, or the log was changed"
            if score in figures:
                found[score] = Recorded(figures[score], why)
        return found

    def groups_of(self, task: str, scores: Mapping[str, str]) -> list[Group]:
        """The groups that hold the task and have figures."""
        groups = (
            Group(name, self._tasks_under(name), self._figures(name, scores))
            for name in self._part("group_subtasks")
        )
        return [group for group in groups if task in group.tasks and group.figures]

    def _tasks_under(self, group: str) -> frozenset[str]:
        members, waiting, seen = self._part("group_subtasks"), [group], set()
        while waiting:
            name = waiting.pop()
            if name not in seen:
                seen.add(name)
                waiting += members.get(name) or []
        return frozenset(name for name in seen if not members.get(name))

    def _figures(self, name: str, scores: Mapping[str, str]) -> dict[str, float]:
        figures = self._part("groups", name) | self._part("results", name)
        return {score: figures[key] for key, score in scores.items() if is_figure(figures.get(key))}

    def _part(self, *keys: str) -> dict[str, Any]:
        part = self.content
        for key in keys:
            part = part.get(key) if isinstance(part, dict) else None
        return part if isinstance(part, dict) else {}


def read_summary(log: Path, date: str | None) -> Summary:
    """The summary of the log's own run, which has its date. It is empty if there is none."""
    try:
        return Summary(json.loads(log.with_name(f"results_{date}.json").read_bytes()))
    except (OSError, ValueError, RecursionError):  # `stated_directions` reports a damaged one
        return Summary({})


def stated_directions(log: Path, task: str | None, date: str | None) -> dict[str, set[bool]]:
    """For each metric of a log: what the summaries beside it give as `higher_is_better`.

    Raises ValueError for a summary that cannot be read.
    """
    summaries = sorted(log.parent.glob("results*.json"))
    own = [path for path in summaries if path.name == f"results_{date}.json"]
    found: dict[str, set[bool]] = {}
    for path in own or summaries:
        try:
            summary = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError):
            raise ValueError(f"{path.name} cannot be read") from None
        tasks = summary.get("higher_is_better") if isinstance(summary, dict) else None
        if not isinstance(tasks, dict):
            continue
        for name, metrics in tasks.items():
            if task in (None, name) and isinstance(metrics, dict):
                for metric, is_higher in metrics.items():
                    if isinstance(is_higher, bool):
                        found.setdefault(metric, set()).add(is_higher)
    return found
