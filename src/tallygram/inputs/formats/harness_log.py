"""lm-evaluation-harness's sample logs, with a row for each document."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.harness_results import read_summary, stated_directions
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.score_log import (
    LogRow,
    ScoreLayout,
    ScoreLog,
    as_number,
    document_hash,
    parsed_json,
    scalar_fields,
    unwrapped,
)

SAMPLE_KEYS = frozenset({"doc_id", "filtered_resps"})
# A log without `metrics` has its scores under all the other keys.
_NO_METRICS = SAMPLE_KEYS | {
    *("doc", "target", "arguments", "resps", "filter", "metrics"),
    *("doc_hash", "prompt_hash", "target_hash"),
}
_POOLED = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte")
_NO_TEXT = "its `resps` are log-likelihoods, or are not of one request for each document"
_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.:-]+)\.jsonl")


class HarnessLog(ScoreLog):
    format = "harness"

    def read_whole(self) -> tuple[pl.DataFrame, ScoreLayout]:
        rows: dict[str, LogRow] = {}
        values: dict[str, dict[str, dict[str, Any]]] = {}  # by filter, metric and document
        seen: Counter[tuple[str, str]] = Counter()
        for line, sample in self._samples():
            id, named = str(sample["doc_id"]), sample.get("filter")
            row = self._row(line, sample)
            seen[id, str(named)] += 1
            repeats = seen[id, str(named)]
            first = rows.setdefault(id, row)
            if (named and repeats > 1) or first.cells["document"] != row.cells["document"]:
                raise self.fault(line, f"doc_id {id} is repeated; give each log as its own file")
            filter = str(named or f"filter-{repeats}")
            first.cells[f"response,{filter}"] = unwrapped(sample["filtered_resps"])
            listed = sample.get("metrics")
            for metric in listed if isinstance(listed, list) else sample:
                if isinstance(metric, str) and metric not in _NO_METRICS:
                    values.setdefault(filter, {}).setdefault(metric, {})[id] = sample.get(metric)
        if {named for _, named in seen} == {"None"} and max(seen.values()) == 1:
            # Old logs leave out the name that the harness gives to its default filter.
            values = {"none": values.get("filter-1", {})}
            for row in rows.values():
                row.cells["response,none"] = row.cells.pop("response,filter-1")
        elif max(seen.values(), default=1) > 1:
            if len(set(seen.values())) > 1:
                raise InputError(
                    f"{self.source.name} has some doc_ids more often than others, and names no "
                    "filters; give a whole log of one run"
                )
            self.warn("its filters have no names, so they are numbered in the log's order")
        return self._with_scores(rows, values)

    def _with_scores(
        self, rows: dict[str, LogRow], values: dict[str, dict[str, dict[str, Any]]]
    ) -> tuple[pl.DataFrame, ScoreLayout]:
        scores, pooled, left_out, lengths = {}, {}, [], set()
        keys = {}  # the score for each key of the harness's summary
        for filter, metrics in values.items():
            for metric, cells in metrics.items():
                name = self.score_name(f"{metric},{filter}" if len(values) > 1 else metric)
                try:
                    parts = {id: _parts(metric, v) for id, v in cells.items() if v is not None}
                except (TypeError, ValueError):
                    left_out.append(name)
                    continue
                if metric.isdecimal():  # RULER's lengths, with -1 in the rows of other lengths
                    parts = {id: part for id, part in parts.items() if part != (-1,)}
                    if not parts:
                        continue
                    lengths.add(name)
                scores[name] = metric
                keys[f"{metric},{filter}"] = name
                if metric in _POOLED:
                    pooled[name] = f"{name}.units"
                for id, numbers in parts.items():
                    rows[id].numbers.update(zip((name, f"{name}.units"), numbers, strict=False))
        if left_out:
            self.warn(f"left out, as they are not a number for each row: {'; '.join(left_out)}")
        stated = self._directions(scores) | {name: {False} for name in pooled}
        task, date = self._task_and_date()
        summary = read_summary(self.source.path, date)
        has_text = any(row.responses for row in rows.values())
        layout = ScoreLayout(
            [*scores],
            "document",
            lower_is_better=frozenset(name for name in stated if False in stated[name]),
            higher_is_better=frozenset(name for name in stated if True in stated[name]),
            pooled=pooled,
            task=task,
            of_some_rows=frozenset(lengths),
            why_no_text=None if has_text else _NO_TEXT,
            recorded=summary.recorded(task, keys, len(rows)) if task else {},
            groups=summary.groups_of(task, keys) if task else [],
        )
        return self.frame_of(list(rows.values()), layout), layout

    def _task_and_date(self) -> tuple[str | None, str | None]:
        named = _FILE_NAME.match(self.source.path.name)
        return (named[1], named[2]) if named else (None, None)

    def _directions(self, metrics: dict[str, str]) -> dict[str, set[bool]]:
        """Whether higher is better, for each score whose metric the harness's summary lists."""
        task, date = self._task_and_date()
        try:
            stated = stated_directions(self.source.path, task, date)
        except ValueError as error:
            self.warn(f"{error}, so the scores' directions are unknown")
            return {name: {True, False} for name in metrics}
        return {name: stated[metric] for name, metric in metrics.items() if metric in stated}

    def _row(self, line: int, sample: dict[str, Any]) -> LogRow:
        doc, cells = sample.get("doc"), {"id": sample["doc_id"]}
        if named := _FILE_NAME.match(self.source.path.name):
            cells = {"id": f"{named[1]}/{sample['doc_id']}", "task": named[1]}
        cells |= {
            "doc_id": sample["doc_id"],
            # Hashed in every log, so that those with and without doc_hash agree.
            "document": document_hash(doc) if doc else sample.get("doc_hash"),
            "input": _prompt(sample.get("arguments")),
            "target": sample.get("target"),
        }
        return LogRow(line, cells | scalar_fields("doc", doc), responses=_responses(sample))

    def _samples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, sample in self._values():
            if isinstance(sample, dict) and sample.keys() >= SAMPLE_KEYS:
                yield line, sample
            else:
                problem = "no doc_id or filtered_resps; give a file that --log_samples wrote"
                self.reject(line, "no sample", problem)

    def _values(self) -> Iterator[tuple[int, Any]]:
        first = PlainText(self.source, self.reading).first_lines
        if first and first[0].lstrip().startswith("["):  # as the oldest versions write
            self.unit = "record"
            yield from enumerate(self.whole_json(), 1)
            return
        for block in self.blocks():
            for line, data in enumerate(block.data.split(b"\n"), block.first_line):
                try:
                    if data.strip():
                        yield line, parsed_json(data)
                except (ValueError, RecursionError):
                    self.reject(line, "invalid JSON", "not valid JSON; mend the line")


def _parts(metric: str, value: Any) -> tuple[float, ...]:
    """A score, or a log-likelihood and its units."""
    if metric not in _POOLED:
        return (as_number(value),)
    pair = [value, 1] if metric == "perplexity" else value
    if not isinstance(pair, list):
        raise TypeError
    likelihood, units = map(as_number, pair)
    if likelihood > 0:  # a task's own metric of the same name
        raise ValueError
    return likelihood, units


def _prompt(arguments: Any) -> Any:
    """The first request's first argument, which newer logs keep in objects and older in lists."""
    while arguments and isinstance(arguments, dict | list):
        arguments = next(iter(arguments.values() if isinstance(arguments, dict) else arguments))
    return arguments


def _responses(sample: dict[str, Any]) -> list[str]:
    """The texts that a document's one request generated: several if the task has `repeats`."""
    requests = sample.get("resps")
    if not isinstance(requests, list) or len(requests) != 1:
        return []
    texts = requests[0] if isinstance(requests[0], list) else requests
    # A rolling log-likelihood is logged as text too.
    if any(metric in sample for metric in _POOLED):
        return []
    return texts if all(isinstance(text, str) for text in texts) else []
