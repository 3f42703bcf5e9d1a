"""The summary that lm-evaluation-harness writes beside its sample logs."""

import json
from pathlib import Path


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
