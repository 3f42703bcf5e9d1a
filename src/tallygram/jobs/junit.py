"""A job as JUnit XML: a suite for each step, and a case for each gate."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from tallygram.jobs.summary import StepResult
from tallygram.runs.settings.gates import Night

# XML cannot hold these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def as_junit(job: str, results: Sequence[StepResult], night: Night | None = None) -> str:
    root = ElementTree.Element("testsuites", name=job)
    for result in results:
        suite = ElementTree.SubElement(
            root, "testsuite", name=result.name, time=f"{result.seconds:.3f}"
        )
        if night:
            _add_properties(suite, night)
        for name, problem, message in _cases(result):
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"{job}.{result.name}", name=name
            )
            if problem:
                report = f"\nReport: {result.page}" if result.page else ""
                ElementTree.SubElement(case, problem, message=message).text = message + report
        if result.outcome:
            ElementTree.SubElement(suite, "system-out").text = result.result
    for element in (root, *root):
        for attribute, tag in _COUNTS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    text = _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _add_properties(suite: ElementTree.Element, night: Night) -> None:
    properties = ElementTree.SubElement(suite, "properties")
    facts = {"date": night.date, "label": night.label, "trial": str(night.trial).lower()}
    for name, value in facts.items():
        if value:
            ElementTree.SubElement(properties, "property", name=name, value=value)


def _cases(result: StepResult) -> list[tuple[str, str | None, str]]:
    """Each one's name, what became of it if it did not pass, and why."""
    verdicts = result.outcome.summary.get("gates") if result.outcome else None
    if not verdicts:
        return [(result.command, None if result.status == "ok" else result.status, result.reason)]
    cases: list[tuple[str, str | None, str]] = []
    if result.status == "error":
        cases.append((result.command, "error", result.reason))
    for verdict in verdicts:
        part = str(verdict.get("part") or "").partition("=")[2]
        gate = verdict["gate"].replace("*]", f"{part}]")
        problem, detail = None, verdict["detail"]
        if verdict["passed"] is None:
            problem, detail = "skipped", f"not judged: {detail}"
        elif not verdict["passed"]:
            problem = "failure"
        cases.append((f"{gate} [{verdict['system']}]", problem, detail))
    return cases
