"""What follows from all of a trace's batches: novelty, excerpts, comparisons, and the run."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.corpus.index.stored_index import Index
from tallygram.evaluation.sides.join import Evaluation
from tallygram.evaluation.sides.side import ReadSide, reading_faults
from tallygram.runs.examples import are_the_same, digest
from tallygram.runs.new_run import NewRun, RunTables, schema_of
from tallygram.runs.run import RunInput
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.evaluation.compare_systems import Comparison, Contestant, compare_systems
from tallygram.tasks.tracing.trace_batch import TracedBatch
from tallygram.tracing.excerpts import excerpts_of
from tallygram.tracing.figures import novelty


def store_views(
    index: Index, min_words: int, tables: RunTables, traced: Mapping[str, Sequence[TracedBatch]]
) -> None:
    """Write `novelty` and `excerpts`."""
    curves, excerpts = [], []
    for system, batches in traced.items():
        lengths: Counter[int] = sum((batch.lengths for batch in batches), Counter())
        matches: Counter[int] = sum((batch.matches for batch in batches), Counter())
        curves += [(system, *row) for row in novelty(lengths, matches, min_words)]
        examples = scan_parquet(*(batch.examples for batch in batches))
        excerpts += [row | {"system": system} for row in excerpts_of(index, examples, min_words)]
    tables.write("novelty", pl.DataFrame(curves, ["system", "n", "ngrams", "novel"], orient="row"))
    tables.write("excerpts", pl.DataFrame(excerpts, schema_of("excerpts")))


def compare_paired(evaluation: Evaluation, examples: Mapping[str, Sequence[Path]]) -> list[str]:
    """Compare the first system with each that has the same ids. Returns warnings of the others."""
    first, *others = (Contestant(name, scan_parquet(*files)) for name, files in examples.items())
    paired = {each.name: each for each in others if are_the_same(first.examples, each.examples)}
    if paired:
        settings = evaluation.settings
        how = Comparison(evaluation.tables, evaluation.evaluator, settings, settings.by, False)
        compare_systems(how, first, [*paired.values()])
    return [
        f"{each.name} and {first.name} differ in their ids or their number of texts, so each is "
        "measured on its own, and they have no paired comparison"
        for each in others
        if each.name not in paired
    ]


def describe_trace(
    index: Index, evaluation: Evaluation, sides: Sequence[ReadSide], found: Sequence[str]
) -> NewRun:
    """`sides` are the systems, and any table of slices. `found` are warnings."""
    evaluator, settings = evaluation.evaluator, evaluation.settings
    systems = [each for each in sides if each.side.role == "pred"]
    skips, warnings = reading_faults(sides)
    inputs = [RunInput("index", index.called, f"{index.called}, {index.manifest['words']:,} words")]
    for each in sides:
        role = "text" if each.side.role == "pred" else each.side.role
        read_as = each.side.choice()
        inputs.append(RunInput(role, each.side.name, read_as, len(each.rows), each.fingerprints))
    parts = {"trace": _identity(index), **_wording(index), **evaluator.signature()}
    examples = evaluation.tables.scan("examples").filter(system=systems[0].side.name)
    return NewRun(
        tables=evaluation.tables,
        kind=evaluator.kind,
        task=settings.task,
        signature="|".join(f"{name}:{value}" for name, value in parts.items()),
        settings=settings,
        inputs=inputs,
        warnings=list(dict.fromkeys([*warnings, *found])),
        skips=skips,
        metrics=evaluator.declarations(),
        rows={s.side.name: {"matched": len(s.rows), "missing": 0, "extra": 0} for s in systems},
        example_score=evaluator.example_score,
        examples_key=f"{digest(examples)[1]:016x}",
    )


def _identity(index: Index) -> str:
    """A hash of the corpus and of how it was read: the same wherever, and however, it is built."""
    manifest = index.manifest
    files = sorted(each["sha256"] or manifest["tables"] for each in manifest["inputs"])
    reading = [index.settings[name] for name in ("text_column", "split", "encoding")]
    facts = json.dumps([files, reading, manifest["words"], manifest["sentences"]])
    return hashlib.sha256(facts.encode()).hexdigest()[:12]


def _wording(index: Index) -> dict[str, str]:
    parts = {"tok": index.tokenizer.name}
    if index.tokenizer.keep_case:
        parts["case"] = "kept"
    if not index.folds_quotes:
        parts["fold"] = "none"
    return parts
