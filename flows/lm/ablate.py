"""Ablation: how perplexity changes with order, smoothing, vocabulary and each source."""

import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.corpus.stages.corpus import Corpus, read_corpus
from tallygram.flows.lm.stages.scoring import score_blocks
from tallygram.flows.lm.stages.training import count, number_words, shuffle, smooth
from tallygram.flows.runs.conclude import conclude
from tallygram.inputs.settings import CorpusReading
from tallygram.inputs.tokenizer_files import read_tokenizer
from tallygram.lm.output.ablation import SWEPT, ablation_outcome, ablation_table, variant_row
from tallygram.lm.scoring.ensemble import Component, Ensemble
from tallygram.lm.settings.making import AblateSettings, TrainSettings
from tallygram.runs.new_run import NewRun, RunTables
from tallygram.store.cache import scratch_folder
from tallygram.tasks.lm.train.smooth_partitions import Counted
from tallygram.tasks.lm.train.training_data import TrainingData
from tallygram.text.tokenizers import Tokenizer, tokenizer_of


def ablate(settings: AblateSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        tokenizer = read_tokenizer(settings.tokenizer_file, scratch) or tokenizer_of(vars(settings))
        tables, sources = RunTables(scratch / "tables"), {}
        for name in dict(settings.source):
            items = [item for own, item in settings.source if own == name]
            sources[name] = read_corpus(items, settings, tokenizer, scratch, runner)
        reading = settings.for_side_files()
        held_out = read_corpus(settings.held_out, reading, tokenizer, scratch, runner)
        table = ablation_table(_variants(settings, tokenizer, sources, held_out, scratch, runner))
        tables.write("ablation", table)
        roles = [("source", *named) for named in sources.items()]
        roles.append(("held out", "held out", held_out))
        run = NewRun(
            tables=tables,
            kind="ablate",
            task=None,
            signature=f"ablate|tokenizer:{tokenizer.name}|keep_case:{tokenizer.keep_case}",
            settings=settings,
            inputs=[corpus.recorded(role, name) for role, name, corpus in roles],
            warnings=[warning for *_, corpus in roles for warning in corpus.warnings()],
            skips=[skip for *_, corpus in roles for skip in corpus.skips],
        )
        conclude(run, settings.output, runner)
    return ablation_outcome(settings.output, run, table)


def _variants(
    settings: AblateSettings,
    tokenizer: Tokenizer,
    sources: dict[str, Corpus],
    held_out: Corpus,
    scratch: Path,
    runner: Runner,
) -> list[dict[str, Any]]:
    """Every combination of the sweeps, and then the first one without each source."""

    def data(without: str | None) -> TrainingData:
        kept = (corpus for name, corpus in sources.items() if name != without)
        return TrainingData([block for corpus in kept for block in corpus.blocks], tokenizer, {})

    def counts_of(training: TrainSettings, without: str | None, fixed: Path | None) -> Counted:
        vocabulary = number_words(training, data(without), fixed, folder, runner)
        partitions = shuffle(training, data(without), vocabulary, folder, runner)
        return count(training, data(without), partitions, vocabulary, folder, runner)

    reading = {name: getattr(settings, name) for name in CorpusReading.declarations()}
    plain = TrainSettings(inputs=(), output=settings.output, memory=settings.memory, **reading)
    common = number_words(plain, data(None), None, scratch, runner)

    def measured(training: TrainSettings, counted: Counted, without: str | None) -> dict[str, Any]:
        work = scratch / "variant"
        model = smooth(training, data(without), counted, (), work, runner)
        ensemble = Ensemble([Component("variant", 1, model)])
        totals = score_blocks(ensemble, held_out.blocks, work, runner)
        shutil.rmtree(work)
        return variant_row(training, without, model, counted.vocabulary.size, common.size, totals)

    rows: list[dict[str, Any]] = []
    folder, kept_words = scratch / "counted", scratch / "baseline.parquet"
    sweeps = product(settings.order, settings.max_vocab, settings.min_count)
    for order, size, least in dict.fromkeys(sweeps):
        training = replace(plain, order=order, max_vocab=size, min_count=least)
        counted = counts_of(training, None, None)  # shared by the smoothings
        if not rows:
            shutil.copyfile(counted.vocabulary.path, kept_words)
        for smoothing in dict.fromkeys(settings.smoothing):
            rows.append(measured(replace(training, smoothing=smoothing), counted, None))
        shutil.rmtree(folder)
    baseline = replace(plain, **{name: rows[0][name] for name in SWEPT})
    if len(sources) > 1:
        for name in sources:
            rows.append(measured(baseline, counts_of(baseline, name, kept_words), name))
            shutil.rmtree(folder)
    return rows
