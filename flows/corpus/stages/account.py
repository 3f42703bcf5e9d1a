"""Adding a cleaning step to the account in its report folder."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from tallygram.command.urls import url_of
from tallygram.corpus.account import KEPT, READ
from tallygram.corpus.output.division import Division
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.flows.corpus.stages.annotation import AnnotatedCorpus
from tallygram.flows.runs.conclude import conclude
from tallygram.runs.new_run import NewRun, RunTables
from tallygram.runs.run import RunInput
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.tally_drops import Describe, chosen_examples, tally_block

_OPENING_CHARACTERS = 300


@dataclass(frozen=True)
class Step:
    """What a command says of itself in the account."""

    command: str
    signature: str
    describe: Describe
    inputs: Sequence[RunInput] = ()  # beside the documents
    add_tables: Callable[[RunTables], None] = lambda tables: None


def add_to_account(
    settings: DocumentOutputs,
    corpus: AnnotatedCorpus,
    decisions: Decisions,
    step: Step,
    division: Division,
) -> None:
    scratch = corpus.work.scratch
    tables = RunTables(scratch / "tables")
    tally = partial(tally_block, decisions, step.describe, scratch / "examples")
    tallies = pl.concat(corpus.map_blocks("tally", tally)).group_by("dropped").sum()
    reasons = tallies.drop_nulls("dropped").sort(-pl.col("documents"), "dropped")
    tables.write("reasons", reasons)
    examples = chosen_examples(corpus.blocks, scratch / "examples")
    texts = corpus.texts("excerpts", examples["document"]).with_columns(opening_of(pl.col("text")))
    tables.write("dropped_texts", examples.join(texts, "document", maintain_order="left"))
    step.add_tables(tables)

    files = [shard.source.path.absolute() for shard in corpus.shards]
    place = _whole_name(Path(os.path.commonpath(files)))
    output = _whole_name(settings.output) if settings.output else ""
    dropped, words = int(reasons["documents"].sum()), int(tallies["words"].sum())
    words_dropped = int(reasons["words"].sum())
    words_removed = int(tallies.filter(pl.col("dropped").is_null())["removed_words"].sum())
    row = {
        "command": step.command,
        "input": place,
        "output": output or None,
        "read": len(corpus),
        "kept": len(corpus) - dropped,
        "dropped": dropped,
        "words_read": words,
        "words_kept": words - words_dropped - words_removed,
        "words_dropped": words_dropped,
        "words_removed": words_removed,
    }
    tables.write("steps", pl.DataFrame([row]))
    fingerprints = [shard.facts.fingerprint for shard in corpus.shards]
    run = NewRun(
        tables=tables,
        kind=step.command,
        task=None,
        signature=step.signature,
        settings=settings,
        inputs=[
            *step.inputs,
            RunInput(READ, place, corpus.called, len(corpus), fingerprints),
            RunInput(KEPT, output, output or "none was written", len(corpus) - dropped),
        ],
        warnings=division.warnings,
        gates=division.verdicts,
        skips=corpus.skips,
    )
    conclude(run, settings.report, corpus.work.driver)


def opening_of(text: pl.Expr) -> pl.Expr:
    is_long = text.str.len_chars() > _OPENING_CHARACTERS
    return pl.when(is_long).then(text.str.head(_OPENING_CHARACTERS) + "…").otherwise(text)


def _whole_name(path: Path) -> str:
    return (url_of(path) or str(path.resolve())).rstrip("/")
