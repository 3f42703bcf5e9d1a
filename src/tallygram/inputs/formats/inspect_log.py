"""Inspect's logs, as JSON or as an .eval archive, with a row for each sample and epoch."""

import math
import re
import statistics
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.compression import ZIP_MARK, open_bytes
from tallygram.inputs.formats.score_log import (
    LogRow,
    Recorded,
    ScoreLayout,
    ScoreLog,
    as_number,
    document_hash,
    is_figure,
    parsed_json,
    scalar_fields,
    unwrapped,
)

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Reducer = Callable[[Sequence[float]], float]

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "no": 0.0}
_PLAIN: dict[str, Reducer] = {"max": max, "median": statistics.median, "mode": statistics.mode}


class InspectLog(ScoreLog):
    format = "inspect"
    unit = "sample"

    def read_whole(self) -> tuple[pl.DataFrame, ScoreLayout]:
        try:
            parts = self._header_and_samples()
            header = next(parts)
            reducers = header["eval"].get("config", {}).get("epochs_reducer") or []
            not_numbers: dict[str, str] = {}
            rows = [self._row(place, sample, not_numbers) for place, sample in enumerate(parts, 1)]
            unfinished = _why_unfinished(header, len(rows))
            recorded = {} if unfinished else self._recorded(header, reducers)
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
            raise InputError(
                f"{self.source.name} is not laid out as Inspect's logs are; give a log as it "
                "was written"
            ) from None
        except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError):
            raise InputError(f"{self.source.name} is a damaged archive; fetch it again") from None
        if unfinished:
            self.warn(unfinished)
        if not_numbers:
            self.warn(f"left out, as they are not a number for each row: {'; '.join(not_numbers)}")
        scored = dict.fromkeys(name for row in rows for name in row.numbers)
        scores = [name for name in scored if name not in not_numbers]
        layout = ScoreLayout(
            scores,
            "document",
            not_numbers=not_numbers,
            unfinished=unfinished,
            task=header["eval"].get("task"),
            recorded=recorded,
        )
        if len({row.cells["epoch"] for row in rows}) == 1:
            return self.frame_of(rows, layout), layout

        for row in rows:
            row.cells["id"] = f"{row.cells['sample_id']}/{row.cells['epoch']}"
        layout = _reduced(rows, replace(layout, cluster="sample_id"), [*map(str, reducers)])
        return self.frame_of(rows, layout), layout

    def _recorded(self, header: dict[str, Any], reducers: list[str]) -> dict[str, Recorded]:
        """The header's accuracy or mean of each score, under our name for the score."""
        entries = (header.get("results") or {}).get("scores") or []
        # A run with a single reducer need not name it beside its figures.
        is_implied = len(reducers) == 1 and not any(entry.get("reducer") for entry in entries)
        why = "its metric is no plain mean, or its samples have unequal numbers of scored epochs"
        recorded = {}
        for entry in entries:
            key, scorer = entry["name"], entry.get("scorer", entry["name"])
            name = self.score_name(key if key == scorer else f"{scorer}.{key}")
            reducer = reducers[0] if is_implied else entry.get("reducer")
            if reducer not in (None, "mean"):
                name += f",{reducer}"
            for metric, figure in (entry.get("metrics") or {}).items():
                is_mean = metric.rpartition("/")[2] in ("accuracy", "mean")
                if is_mean and is_figure(figure.get("value")):
                    recorded[name] = Recorded(figure["value"], why)
        return recorded

    def _header_and_samples(self) -> Iterator[Any]:
        with open_bytes(self.source) as stream:
            zipped = stream.read(len(ZIP_MARK)) == ZIP_MARK
        if not zipped:
            log = self.whole_json()
            yield from (log, *(log.get("samples") or ()))
            return
        with self.source.open() as file, zipfile.ZipFile(file) as archive:
            # A sample that was run again is stored twice, and its name gives the later one.
            names = dict.fromkeys(archive.namelist())
            header = "header.json" if "header.json" in names else "_journal/start.json"
            samples = (n for n in names if n.startswith("samples/") and n.endswith(".json"))
            for name in (header, *sorted(samples, key=lambda name: (len(name), name))):
                yield parsed_json(archive.read(name))

    def _row(self, place: int, sample: dict[str, Any], not_numbers: dict[str, str]) -> LogRow:
        """Read a sample, and add those of its scores that are no number to `not_numbers`."""
        prompt, error = _text(sample["input"], sample), sample.get("error")
        answers = (sample.get("output") or {}).get("choices")
        cells = {
            "id": sample["id"],
            "sample_id": sample["id"],
            "epoch": sample.get("epoch", 1),
            "document": _document(prompt, sample["target"], sample.get("choices") or []),
            "input": prompt,
            "target": unwrapped(sample["target"]),
            "error": error.get("message") if error else None,
        }
        row = LogRow(place, cells | scalar_fields("metadata", sample.get("metadata")))
        if answers:
            row.responses = [_text([answers[0]["message"]], sample)]
        # Under --score-on-error, a sample with an error has scores too, and they count.
        for scorer, value in _scores(sample):
            name = self.score_name(scorer)
            # As text, a categorical score can still slice the others.
            row.cells[name] = value
            try:
                row.numbers[name] = _number(value)
            except (TypeError, ValueError):
                not_numbers.setdefault(name, f"{repr(value)[:60]} for id {sample['id']}")
        return row


def _why_unfinished(header: dict[str, Any], samples: int) -> str | None:
    status = header.get("status", "started")
    if status != "success":
        return f"the run's status is {status!r}, so samples may be missing"
    results = header.get("results") or {}
    total = results.get("total_samples", 0)
    if samples < total and not results.get("early_stopping"):
        return f"the log has {samples:,} of the run's {total:,} samples"
    return None


def _reduced(rows: list[LogRow], layout: ScoreLayout, reducers: list[str]) -> ScoreLayout:
    """Add a score NAME,REDUCER for each reducer but the mean, and make those the log's scores."""
    samples: dict[str, list[LogRow]] = {}
    for row in sorted(rows, key=lambda row: row.cells["epoch"]):
        samples.setdefault(str(row.cells["sample_id"]), []).append(row)
    scores, unknown = [], []
    for reducer in dict.fromkeys(reducers or ["mean"]):
        reduce = _epoch_reducer(reducer)
        if reducer == "mean":
            scores += layout.scores
        elif reduce is None:
            unknown.append(reducer)
        else:
            for name in layout.scores:
                scores.append(f"{name},{reducer}")
                for epochs in samples.values():
                    _add_reduced(epochs, name, scores[-1], reduce)
    further = [name for name in layout.scores if name not in scores]
    return replace(layout, scores=scores, further_scores=further, unknown_reducers=unknown)


def _add_reduced(epochs: list[LogRow], name: str, reduced_name: str, reduce: Reducer) -> None:
    """Give each epoch its sample's score, so that the mean of the rows is that of the samples."""
    values = [row.numbers.get(name, math.nan) for row in epochs]
    scored = [value for value in values if not math.isnan(value)]
    if scored:
        value = reduce(scored)
        for row in epochs:
            row.numbers[reduced_name] = value


def _scores(sample: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    # The first logs have a single score, without its scorer's name.
    scores = sample.get("scores") or ({"score": sample["score"]} if sample.get("score") else {})
    for scorer, score in scores.items():
        value = score["value"]
        if isinstance(value, dict):
            yield from ((f"{scorer}.{key}", part) for key, part in value.items())
        elif value is not None and value == value:  # NaN marks a sample as unscored
            yield scorer, value


def _number(value: Any) -> float:
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    number = math.nan if value is None else as_number(value)
    if math.isinf(number):
        raise ValueError
    return number


def _text(content: Any, sample: dict[str, Any]) -> str:
    """Of a string, messages or their parts. A message's id is left out, as each run has its own."""
    if isinstance(content, str):
        attached = content.startswith("attachment://") and sample.get("attachments")
        return str(attached.get(content.partition("//")[2], content)) if attached else content
    texts = (_text(part.get("content") or part.get("text") or "", sample) for part in content)
    return "\n".join(text for text in texts if text)


def _document(prompt: str, target: str | list[str], choices: list[str]) -> str:
    """Shuffling moves the choices and the target's letter, but not the text that it stands for."""
    lettered = {chr(ord("A") + place): choice for place, choice in enumerate(choices)}
    targets = [target] if isinstance(target, str) else target
    return document_hash([prompt, sorted(lettered.get(t, t) for t in targets), sorted(choices)])


def _epoch_reducer(name: str) -> Reducer | None:
    """The reducer that a log names, or None if it is a task's own."""
    counted = re.fullmatch(r"(at_least|pass_at)_([0-9]+)", name)
    if not counted:
        return _PLAIN.get(name)
    return partial(_at_least if counted[1] == "at_least" else _pass_at, int(counted[2]))


def _at_least(k: int, scores: Sequence[float]) -> float:
    return float(sum(score >= 1 for score in scores) >= k)


def _pass_at(k: int, scores: Sequence[float]) -> float:
    """The chance that k of the epochs hold a right one (Chen et al., 2021). NaN with fewer."""
    if len(scores) < k:
        return math.nan
    wrong = sum(score < 1 for score in scores)
    return 1 - math.comb(wrong, k) / math.comb(len(scores), k)
