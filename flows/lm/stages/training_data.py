"""The stages that read training data: text to tokenize, or counts to merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tallygram.command.runner import Runner
from tallygram.command.urls import as_named
from tallygram.flows.corpus.stages.corpus import fingerprint_corpus, read_corpus, tokenize_corpus
from tallygram.inputs.sources import Source
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.store.cache import explaining_full_disk
from tallygram.tasks.corpus.read.token_blocks import WordBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile
from tallygram.tasks.lm.train.read_counts import InputCounts, model_block, read_count_list
from tallygram.tasks.lm.train.training_data import (
    TrainingData,
    merge_counts,
    mergeable_provenance,
    sort_inputs,
)
from tallygram.text.tokenizers import Tokenizer, tokenizer_of


@dataclass(frozen=True)
class TrainingInputs:
    """Text, or else counts, of which only the fingerprints have been taken."""

    fingerprints: list[dict[str, Any]]
    text: Sequence[CorpusFile] = ()
    count_lists: Sequence[list[Source]] = ()
    models: Sequence[StoredModel] = ()


def fingerprint_inputs(settings: TrainSettings, scratch: Path, runner: Runner) -> TrainingInputs:
    text, tables, models = sort_inputs(settings, scratch)
    if text:
        files = fingerprint_corpus(text, settings, runner, settings.weight_column)
        return TrainingInputs([file.fingerprint for file in files], files)
    found = [source.fingerprint() for table in tables for source in table]
    for model in models:
        found.append({"name": as_named(model.folder), "tables": model.manifest["tables"]})
    return TrainingInputs(found, count_lists=tables, models=models)


@explaining_full_disk("about as much as the uncompressed text, and more later")
def tokenize(
    settings: TrainSettings,
    inputs: TrainingInputs,
    subwords: Tokenizer | None,
    scratch: Path,
    runner: Runner,
) -> TrainingData:
    """Tokenize the text, or read the counts, which have their tokens already."""
    if not inputs.text:
        return merge_counts(settings, subwords, _read_counts(settings, inputs, scratch, runner))
    named = vars(settings) | {"tokenizer": settings.tokenizer or "unicode"}
    tokenizer = subwords or tokenizer_of(named)
    corpus = tokenize_corpus([*inputs.text], settings, tokenizer, scratch, runner, grouped=True)
    return TrainingData(corpus.blocks, tokenizer, corpus.read, corpus.warnings(), corpus.skips)


def tokenize_held_out(
    settings: TrainSettings, tokenizer: Tokenizer, scratch: Path, runner: Runner
) -> Sequence[WordBlock]:
    if not settings.held_out:
        return ()
    reading = settings.for_side_files()
    return read_corpus(settings.held_out, reading, tokenizer, scratch, runner, grouped=True).blocks


def _read_counts(
    settings: TrainSettings, inputs: TrainingInputs, scratch: Path, runner: Runner
) -> list[InputCounts]:
    tables, order = [], settings.order
    for number, model in enumerate(inputs.models):
        provenance = mergeable_provenance(model, order)
        task = partial(model_block, model, order, scratch / f"model-{number}")
        blocks = runner.map("read counts", task, range(len(model.layout)))
        tables.append(InputCounts(as_named(model.folder), blocks, provenance, has_unknown=False))
    if inputs.count_lists:
        work = [(files, scratch / f"list-{n}") for n, files in enumerate(inputs.count_lists)]
        reading = replace(settings, on_error="stop")  # a list without some rows is incomplete
        tables += runner.map("read counts", partial(read_count_list, reading), work)
    return tables
