"""The last stages of every flow that writes documents out: as one file, or as shards."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from tallygram.command.runner import Item, Result, in_batches
from tallygram.command.urls import url_of
from tallygram.corpus.output.division import Division, division_figures
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.flows.corpus.stages.account import Step, add_to_account
from tallygram.flows.corpus.stages.annotation import AnnotatedCorpus, Cleaning
from tallygram.flows.corpus.stages.corpus import map_batches
from tallygram.remote.staging import copies_of
from tallygram.runs.gates.judge import judge_figures
from tallygram.store.outputs import drafting_files, holding_outputs, remove_dead_drafts
from tallygram.store.shard_folders import Content, check_shard_folder, claim_shards, shard_names
from tallygram.store.table_files import draft_table
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.plan_outputs import (
    SOURCE_COLUMNS,
    OutputFile,
    added_names,
    output_warnings,
    plan_files,
)
from tallygram.tasks.corpus.clean.unchanged_outputs import (
    content_key,
    remember_written,
    reuse_unchanged,
    written_before,
)
from tallygram.tasks.corpus.clean.write_outputs import Writing, write_drafts

if TYPE_CHECKING:
    from tallygram.remote.handles import Upload


def write_if_gates_hold(
    settings: DocumentOutputs,
    corpus: AnnotatedCorpus,
    decisions: Decisions,
    reasons: Sequence[Mapping[str, int]],
    step: Step,
    *,
    warnings: Sequence[str] = (),
    figures: Mapping[str, Any] | None = None,
    table: tuple[Path, pl.LazyFrame] | None = None,
) -> Division:
    """Write the documents and any `table` of the command's own, or nothing if a gate fails.

    `figures` are what gates may judge beside the counts of documents.
    """
    dropped: Counter[str] = sum(map(Counter, reasons), Counter())
    judged = division_figures(len(corpus), dropped.total()) | dict(figures or {})
    verdicts = judge_figures(settings.gate, judged)
    withheld = not all(verdict.passed for verdict in verdicts) and bool(settings.output or table)
    if withheld:
        settings, table = replace(settings, output=None, dropped=None, output_format=None), None

    work, files = corpus.work, plan_files(settings, corpus.shards)
    names = added_names([*decisions.schema, *SOURCE_COLUMNS], corpus.shards)
    writing = Writing(corpus.reader, decisions, names, work.exchange)
    used = {*decisions.columns("dropped" if settings.dropped else "kept")}
    shown = {ours: name for ours, name in names.items() if ours in used or ours in SOURCE_COLUMNS}
    tables = [table[0]] if table else []
    with _drafted(work, writing, files, tables) as (drafts, files_written):
        division = Division(
            read=len(corpus),
            dropped=dict(sorted(dropped.items())),
            files_read=corpus.files_read,
            files_written=files_written,
            skips=corpus.skips,
            warnings=[*corpus.warnings(), *output_warnings(files, shown), *warnings],
            verdicts=verdicts,
            withheld=withheld,
            report=settings.report,
        )
        if table:
            work.driver.call("table", draft_table, table[1], table[0], drafts[table[0]])
        if settings.report:
            add_to_account(settings, corpus, decisions, step, division)
    return division


@contextmanager
def _drafted(
    work: Cleaning, writing: Writing, files: Sequence[OutputFile], tables: Sequence[Path]
) -> Iterator[tuple[Mapping[Path, Path], int]]:
    """Draft the files that have changed, and put them in place if the block succeeds.

    Yields the drafts of the tables, and the number of files written. A folder in a store is
    published later, with the command's other URLs.
    """
    found = _each(work, "compare", partial(content_key, writing), files)
    keys = {file.path: key for file, key in zip(files, found, strict=True)}
    in_store = [file for file in files if file.name and url_of(file.output)]
    local = [file for file in files if not (file.name and url_of(file.output))]
    outputs = [*dict.fromkeys(file.output for file in local)]
    folders = {file.output for file in local if file.name}
    for folder in folders:
        remove_dead_drafts(folder.absolute().parent)

    # From the first look on, or another run could replace an output that was judged unchanged.
    with holding_outputs([*outputs, *tables]):
        looks = _each(work, "look", written_before, [(f.path, keys[f.path]) for f in local])
        contents = {file.path: look for file, look in zip(local, looks, strict=True) if look}
        changed = {file.output for file in local if file.path not in contents}
        changed |= {f for f in folders if shard_names(f) != {*_shards_in(f, local)}}

        def shards_of(folder: Path) -> dict[str, Content]:
            return {name: contents[folder / name] for name in _shards_in(folder, local)}

        with drafting_files(*(each for each in outputs if each in changed), *tables) as drafts:
            paths = {f.path: Path(drafts[f.output], f.name) for f in local if f.output in changed}
            same = [(path, contents[path], paths[path]) for path in paths if path in contents]
            reused = _each(work, "link", reuse_unchanged, same)
            for (path, *_), is_reused in zip(same, reused, strict=True):
                if is_reused:
                    del paths[path]
            targets: dict[Path, Path | Upload] = {**paths, **_uploads(in_store, keys)}
            written = _write(
                work, writing, [(f, targets[f.path]) for f in files if f.path in targets]
            )
            for path, content in written.items():
                remember_written(keys[path], content)
            contents |= written
            yield drafts, len(targets)
            for folder in folders & changed:
                check_shard_folder(folder, checksums=True)
            for folder in folders & changed:
                claim_shards(folder, shards_of(folder))
        for folder in folders:
            claim_shards(folder, shards_of(folder), only=True)


def _uploads(files: Sequence[OutputFile], keys: Mapping[Path, str]) -> "dict[Path, Upload]":
    """Propose each folder's shards to its store, and say where those go that it lacks."""
    uploads = {}
    for folder in dict.fromkeys(file.output for file in files):
        own = {name: keys[folder / name] for name in _shards_in(folder, files)}
        for name, upload in copies_of(folder).shard_prefixes[folder].propose(own).items():
            uploads[folder / name] = upload
    return uploads


def _write(
    work: Cleaning, writing: Writing, drafts: "Sequence[tuple[OutputFile, Path | Upload]]"
) -> dict[Path, Content]:
    by_inputs: dict[tuple[str, ...], list[tuple[OutputFile, Path | Upload]]] = {}
    for file, target in drafts:
        # The sides of a local file are written at once, and those of an object share its download.
        apart = [file.side] if not url_of(file.inputs[0].source.path) or file.inputs[1:] else []
        key = (*apart, *(shard.name for shard in file.inputs))
        by_inputs.setdefault(key, []).append((file, target))
    if work.exchange.files:
        shards = {shard.name: shard for file, _ in drafts for shard in file.inputs}
        decided = [writing.decisions.file_of(b) for each in shards.values() for b in each.blocks]
        _each(work, "send", work.exchange.send, decided)
    tasks = work.in_tasks(
        [*by_inputs.values()], lambda own: sum(shard.size for shard in own[0][0].inputs)
    )
    written = work.workers.map("write", partial(write_drafts, writing), tasks)
    if work.exchange.files:
        _each(work, "collect", work.exchange.collect, [t for _, t in drafts if isinstance(t, Path)])
    return {path: content for each in written for path, content in each.items()}


def _each(
    work: Cleaning, stage: str, task: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    size = max(len(items) // (4 * work.driver.workers), 1)
    return map_batches(work.driver, stage, task, in_batches(items, lambda _: 1, size))


def _shards_in(folder: Path, files: Sequence[OutputFile]) -> list[str]:
    return [file.name for file in files if file.output == folder]
