"""What Prefect's UI shows of a run: its name, its tags and its tables."""

import logging
import math
import re
from collections import Counter
from typing import Any

from tallygram.command.errors import TallygramError
from tallygram.command.outcome import Outcome
from tallygram.store.files import key_of

# isort: split
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun


def rename_run(run: FlowRun, name: str, tags: list[str]) -> None:
    run.name = name
    with get_client(sync_client=True) as client:
        client.update_flow_run(run.id, name=name, tags=sorted({*run.tags, *tags}))


def publish_tables(step: str, outcome: Outcome) -> None:
    seen: Counter[str] = Counter()
    for table in outcome.printed:
        seen[table.title] += 1  # each system has a table of the same title
        title = table.title + (f" {seen[table.title]}" if seen[table.title] > 1 else "")
        rows = [dict(zip(table.columns, map(_cell, row), strict=True)) for row in table.rows]
        create_table_artifact(rows, key=_key(f"{step} {title}"), description=table.title)


def publish_summary(job: str, markdown: str) -> None:
    create_markdown_artifact(markdown, key=_key(f"{job} summary"), description="Summary")


def _key(name: str) -> str:
    """A key has only a-z, digits and dashes, so a hash keeps apart names that lose more."""
    key = re.sub("[^a-z0-9]+", "-", name.lower())[:200].strip("-")
    return key if key == name.lower().replace(" ", "-") else f"{key}-{key_of(name)[:6]}".lstrip("-")


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _without_our_tracebacks(record: logging.LogRecord) -> bool:
    """Drop the tracebacks of our own errors, which would only bury their messages."""
    if record.exc_info and isinstance(record.exc_info[1], TallygramError):
        record.exc_info = None
    return True


logging.getLogger("prefect.task_runs").addFilter(_without_our_tracebacks)
