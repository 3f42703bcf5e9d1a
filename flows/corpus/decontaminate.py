"""Decontamination: index the test items, search each document, and write those without any."""

from dataclasses import replace
from functools import partial

from tallygram.command.compiling import repays_compiling
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.output.overlap import item_figures
from tallygram.corpus.settings.curation import DecontaminateSettings
from tallygram.flows.corpus.stages.documents import cached_documents
from tallygram.flows.corpus.stages.gated_writing import write_if_gates_hold
from tallygram.flows.corpus.stages.items import indexed_items
from tallygram.flows.corpus.stages.writing import input_shards
from tallygram.inputs.shard_names import named_sources
from tallygram.runs.output.gates import with_verdicts
from tallygram.store.cache import scratch_folder
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean.match_documents import (
    FATES,
    Matching,
    count_found,
    decide_matches,
    find_hits,
    find_seams,
    list_owners,
)
from tallygram.tasks.corpus.clean.write_outputs import Fates
from tallygram.text.tokenizers import tokenizer_of


def decontaminate(settings: DecontaminateSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        names, sources = named_sources(settings.inputs, scratch)
        size = sum(source.stamp()[0] for source in sources)
        tokenizer = replace(tokenizer_of(vars(settings)), compiled=repays_compiling(size // 2))
        indexed = indexed_items(settings, tokenizer, sources, scratch, runner)
        runner.warn(indexed.warnings)
        items = indexed.items
        items_key = runner.call("owners", list_owners, items)

        reader = DocumentReader(settings, with_records=settings.output is not None)
        reducer = partial(find_hits, items, tokenizer)
        key = ["item hits", items_key, tokenizer.spec, items.order, items.min_words]
        documents = cached_documents(sources, reader, reducer, key, scratch, runner)
        shards, fates = input_shards(names, documents), Fates(scratch / "fates", FATES)
        plan = Matching(settings, items, scratch / "seams", fates, scratch)
        long_texts = [each.blocks for each in shards if each.format == "txt" and each.blocks[1:]]
        runner.call("seams", find_seams, items, long_texts, plan.seams)
        work = [(each.name, each.format == "txt", b) for each in shards for b in each.blocks]
        reasons = runner.map("divide", partial(decide_matches, plan), work)
        found = runner.call("count", count_found, plan, documents.blocks)

        figures, table = item_figures(indexed.count, found, indexed.wordless), None
        if settings.matches:
            files = (block.file_in(scratch / "matches", ".parquet") for block in documents.blocks)
            table = settings.matches, scan_parquet(*files)
        division = write_if_gates_hold(
            settings, names, documents, fates, reasons, runner, figures=figures, table=table
        )
    division.warnings.extend(indexed.warnings)
    outcome = division.outcome(settings.output, **figures, order=settings.order)
    outcome.notes[:0] = [*indexed.notes, f"{found:,} of {indexed.count:,} items are in the corpus"]
    return with_verdicts(outcome, division.verdicts)
