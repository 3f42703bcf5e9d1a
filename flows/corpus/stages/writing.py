"""The last stages of every flow that writes documents out: as one file, or as shards."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.command.runner import Runner
from tallygram.corpus.output.division import Division, division_figures
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.flows.corpus.stages.documents import Documents
from tallygram.runs.gates.judge import judge_figures
from tallygram.store.outputs import drafting_files, holding_outputs, remove_dead_drafts
from tallygram.store.shard_folders import Content, check_shard_folder, claim_shards, shard_names
from tallygram.store.table_files import draft_table
from tallygram.tasks.corpus.clean.plan_outputs import (
    SOURCE_COLUMNS,
    OutputFile,
    added_names,
    column_types,
    output_warnings,
    plan_files,
    types_wanted,
)
from tallygram.tasks.corpus.clean.write_outputs import (
    Decisions,
    Writing,
    look_at_output,
    write_output,
)
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock


def write_if_gates_hold(
    settings: DocumentOutputs,
    names: Sequence[str],
    documents: Documents,
    decisions: Decisions,
    reasons: Sequence[Mapping[str, int]],
    runner: Runner,
    *,
    figures: Mapping[str, Any] | None = None,
    table: tuple[Path, pl.LazyFrame] | None = None,
    before_publishing: Callable[[Division], None] | None = None,
) -> Division:
    """Write the documents and any `table` of the command's own, or nothing if a gate fails.

    `figures` are what gates may judge beside the counts of documents.
    """
    dropped: Counter[str] = sum(map(Counter, reasons), Counter())
    judged = division_figures(len(documents), dropped.total()) | dict(figures or {})
    verdicts = judge_figures(settings.gate, judged)
    withheld = not all(verdict.passed for verdict in verdicts) and bool(settings.output or table)
    if withheld:
        settings, table = replace(settings, output=None, dropped=None, output_format=None), None

    shards = documents.shards(names)
    files = _with_types(plan_files(settings, shards), runner)
    writing = Writing(decisions, added_names([*decisions.schema, *SOURCE_COLUMNS], shards))
    outputs = [each for each in (settings.output, settings.dropped) if each]
    tables = [table[0]] if table else []
    folders = {file.output for file in files if file.name}
    for folder in folders:
        remove_dead_drafts(folder.absolute().parent)

    # From the first look on, or another run could replace an output that was judged unchanged.
    with holding_outputs([*outputs, *tables]):
        looks = runner.map("compare", partial(look_at_output, writing), files)
        contents = {file.path: found for file, (_, found) in zip(files, looks, strict=True)}
        changed = {file.output for file in files if not contents[file.path]}
        changed |= {f for f in folders if shard_names(f) != {*_shards_in(f, files)}}

        def shards_of(folder: Path) -> dict[str, Content]:
            found = {name: contents[folder / name] for name in _shards_in(folder, files)}
            return {name: content for name, content in found.items() if content}

        with drafting_files(*(each for each in outputs if each in changed), *tables) as drafts:
            work = [
                (file, entry, found, Path(drafts[file.output], file.name))
                for file, (entry, found) in zip(files, looks, strict=True)
                if file.output in changed
            ]
            written = runner.map("write", partial(write_output, writing), work)
            contents |= {each[0].path: new for each, new in zip(work, written, strict=True)}
            used = {*decisions.columns("dropped" if settings.dropped else "kept")}
            shown = {
                k: v for k, v in writing.names.items() if k in used or k not in decisions.schema
            }
            division = Division(
                read=len(documents),
                dropped=dict(sorted(dropped.items())),
                files_read=documents.files_read,
                files_written=sum(found is None for _, found in looks),
                skips=documents.skips,
                warnings=[*documents.warnings(), *output_warnings(files, shown)],
                verdicts=verdicts,
                withheld=withheld,
            )
            if table:
                runner.call("table", draft_table, table[1], table[0], drafts[table[0]])
            if before_publishing:
                before_publishing(division)
            for folder in folders & changed:
                check_shard_folder(folder, checksums=True)
            for folder in folders & changed:
                claim_shards(folder, shards_of(folder))
        for folder in folders:
            claim_shards(folder, shards_of(folder), only=True)
    return division


def _shards_in(folder: Path, files: Sequence[OutputFile]) -> list[str]:
    return [file.name for file in files if file.output == folder]


def _with_types(files: list[OutputFile], runner: Runner) -> list[OutputFile]:
    blocks = types_wanted(files)
    found = runner.map("types", DocumentBlock.types, blocks)
    types = column_types(files, {b.folder: own for b, own in zip(blocks, found, strict=True)})
    return [replace(file, types=own) for file, own in zip(files, types, strict=True)]
