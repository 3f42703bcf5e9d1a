"""The flow of every command that answers one text, or each row of a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.inputs.records import Wanted, key_columns, read_records
from tallygram.inputs.skips import Skip, skip_warnings
from tallygram.inputs.sources import find_sources
from tallygram.lm.output.score import rows_outcome, words_outcome
from tallygram.lm.settings.using import RowSettings
from tallygram.store.cache import scratch_folder
from tallygram.store.row_files import RowFiles
from tallygram.store.table_files import scan_parquet, write_table
from tallygram.tasks.lm.score.answer_rows import (
    Answer,
    Batches,
    answer_rows,
    one_text,
    with_ids,
    with_keys,
)


@dataclass(frozen=True)
class RowWork:
    name: str
    answer: Answer
    rows_a_task: int | Callable[[pl.Schema], int]  # which may depend on the columns found
    text_names: tuple[str, ...] = ()
    extras: Mapping[str, Wanted] = field(default_factory=dict)
    # Checks and completes the batches as they are read.
    prepare: Callable[[Batches], Batches] = iter
    finish: Callable[[pl.LazyFrame], pl.LazyFrame] = pl.LazyFrame.lazy
    # Whether the answers repeat the columns by which `eval` would know the input's rows.
    keeps_keys: bool = True


def answer_all(
    settings: RowSettings, work: RowWork, runner: Runner
) -> tuple[Outcome, pl.DataFrame]:
    """The outcome, and the rows: all of them, unless they went to a file."""
    skips: list[Skip] = []
    warnings: list[str] = []
    keys: list[str] = []
    with scratch_folder() as scratch:
        if settings.inputs:
            sources = find_sources(settings.inputs, scratch)
            extras = {"id": Wanted(settings.id, "--id", ("id",)), **work.extras}
            keys = key_columns(sources, settings) if work.keeps_keys and not settings.id else []
            extras |= {name: Wanted(name, "--id", ()) for name in keys}
            batches = work.prepare(read_records(sources, settings, work.text_names, extras, skips))
            rows = RowFiles.write(scratch / "rows", with_ids(batches, warnings))
            warnings = [*dict.fromkeys(warnings), *skip_warnings(skips)]
            runner.warn(warnings)
            if not len(rows):
                raise InputError(f"{sources[0].name} is empty; give a text on each line or row")
        else:
            row = pl.DataFrame({"id": "1", "row": 0, "text": one_text(settings)})
            rows = RowFiles.write(None, [row])
        size = work.rows_a_task(rows.schema) if callable(work.rows_a_task) else work.rows_a_task
        task = partial(answer_rows, partial(with_keys, work.answer, keys), rows, scratch)
        files = runner.map(work.name, task, rows.row_ranges(size))
        answers = work.finish(scan_parquet(*files))
        total, unanswered = answers.select(pl.len(), pl.col("pred").null_count()).collect().row(0)
        if settings.output:
            runner.call("write", write_table, answers, settings.output)
        kept = (answers.head(5) if settings.output else answers).collect()
    return rows_outcome(settings, kept, total, unanswered, warnings), kept


def ranked_outcome(settings: RowSettings, work: RowWork, runner: Runner) -> Outcome:
    """Answer with ranked `words` and their `probs`. One text's are shown as a list."""
    outcome, rows = answer_all(settings, work, runner)
    return outcome if settings.inputs else words_outcome(outcome, rows)
