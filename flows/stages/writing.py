"""The last stages of every flow that writes documents out: as one file, or as shards."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from tallygram.display.division import Division
from tallygram.flows.stages.documents import Documents
from tallygram.running.runner import Runner
from tallygram.settings.document_outputs import DocumentOutputs
from tallygram.store.outputs import drafting_files, remove_dead_drafts
from tallygram.store.shard_folders import check_shard_folder, claim_shards, shard_names
from tallygram.tasks.corpus.document_blocks import DocumentBlock
from tallygram.tasks.curate.plan_outputs import (
    SOURCE_COLUMNS,
    InputShard,
    OutputFile,
    added_names,
    column_types,
    output_warnings,
    plan_files,
    types_wanted,
)
from tallygram.tasks.curate.write_outputs import Fates, Writing, look_at_output, write_output


def input_shards(names: Sequence[str], documents: Documents) -> list[InputShard]:
    each = zip(names, documents.corpus_files, documents.blocks_by_file(), strict=True)
    return [InputShard(*shard) for shard in each]


@contextmanager
def writing_documents(
    settings: DocumentOutputs,
    names: Sequence[str],
    documents: Documents,
    fates: Fates,
    reasons: Sequence[Mapping[str, int]],
    runner: Runner,
    table: Path | None = None,
) -> Iterator[tuple[Division, dict[Path, Path]]]:
    """Draft the outputs, and publish them once the block ends, with any `table` drafted in it."""
    shards = input_shards(names, documents)
    files = _with_types(plan_files(settings, shards), runner)
    sourced = SOURCE_COLUMNS if settings.names_sources else ()
    writing = Writing(fates, added_names([*fates.schema, *sourced], shards))
    looks = runner.map("compare", partial(look_at_output, writing), files)
    folders: dict[Path, set[str]] = {}
    for file in (each for each in files if each.name):
        folders.setdefault(file.output, set()).add(file.name)
    changed = {file.output for file, (_, same) in zip(files, looks, strict=True) if not same}
    changed |= {folder for folder, own in folders.items() if shard_names(folder) != own}
    targets = [each for each in (settings.output, settings.dropped) if each and each in changed]
    for folder in folders:
        remove_dead_drafts(folder.absolute().parent)

    with drafting_files(*targets, *filter(None, [table])) as drafts:
        work = [
            (file, *look, Path(drafts[file.output], file.name))
            for file, look in zip(files, looks, strict=True)
            if file.output in changed
        ]
        runner.map("write", partial(write_output, writing), work)
        used = {*fates.columns("dropped" if settings.dropped else "kept")}
        shown = {k: v for k, v in writing.names.items() if k in used or k not in fates.schema}
        division = Division(
            read=len(documents),
            dropped=dict(sorted(sum(map(Counter, reasons), Counter()).items())),
            files_read=documents.files_read,
            files_written=sum(not same for _, same in looks),
            skips=documents.skips,
            warnings=[*documents.warnings(), *output_warnings(files, shown)],
        )
        yield division, drafts
        for folder, own in folders.items():
            check_shard_folder(folder)
            claim_shards(folder, own)
    for folder, own in folders.items():
        claim_shards(folder, own, only=True)


def _with_types(files: list[OutputFile], runner: Runner) -> list[OutputFile]:
    blocks = types_wanted(files)
    found = runner.map("types", DocumentBlock.types, blocks)
    types = column_types(files, {b.folder: own for b, own in zip(blocks, found, strict=True)})
    return [replace(file, types=own) for file, own in zip(files, types, strict=True)]
