"""Bringing a run of an earlier release to today's form. No other code knows the old forms.

A stored manifest is never rewritten for this. When a setting is renamed, or a figure's
definition changes, the step that brings stored runs along goes here.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from tallygram.runs.kinds import run_kind

# Releases up to 0.2 recorded these two facts only in words.
_FIRST_RUN = "nothing to compare with: this is the first run of its kind"
_SPELLINGS_COUNTED_AS_WRONG = "gold and predicted labels differ only in spelling"
# An empty confusion table takes about 730 bytes, and one with a row over 2,000.
_LEAST_CONFUSION_BYTES = 1400


def upgraded(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A manifest's entry for a run, with all that today's entries have."""
    entry: dict[str, Any] = {"task": None, "date": stored["time"], "label": None}
    entry |= {"params": {}, "absent": {}, **stored}
    kind = run_kind(entry["kind"])
    if "gold_lists" not in entry:
        entry["gold_lists"] = _has_gold_lists(stored)
    if "metrics" not in entry:
        entry["metrics"] = [asdict(metric) for metric in kind.built_in_metrics()]
    entry["gates"] = [_upgraded_verdict(verdict) for verdict in entry["gates"]]
    if any(text.startswith(_SPELLINGS_COUNTED_AS_WRONG) for text in entry["warnings"]):
        entry["signature"] += "|fold:none"
    # The first release left out of a score's signature how its text was read.
    entry["signature"] = kind.full_signature(entry["signature"], entry["settings"])
    return entry


def _has_gold_lists(stored: Mapping[str, Any]) -> bool:
    """Whether the run is of tags, or of several labels a row."""
    if stored["kind"] != "labels":
        return bool(stored["kind"] == "tags")
    if "metrics" in stored:
        return any(metric["name"] == "hamming_loss" for metric in stored["metrics"])
    # The first release listed no metrics, but left the confusion table of such a run empty.
    confusion = (file for name, file in stored["files"].items() if name.startswith("confusion/"))
    return all(file["bytes"] < _LEAST_CONFUSION_BYTES for file in confusion)


def _upgraded_verdict(stored: Mapping[str, Any]) -> dict[str, Any]:
    verdict = {"metric": stored["gate"].split()[0], "part": None, **stored}
    return verdict | {"passed": None} if stored["detail"].endswith(_FIRST_RUN) else verdict
