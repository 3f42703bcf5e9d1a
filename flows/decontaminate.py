"""Decontamination: index the test items, search each document, and write those without any."""

from dataclasses import replace
from functools import partial

from tallygram.compiling import repays_compiling
from tallygram.display.outcome import Outcome
from tallygram.display.overlap_outcome import item_figures, unchecked_warnings
from tallygram.display.verdicts import with_limits
from tallygram.flows.stages.documents import cached_documents
from tallygram.flows.stages.writing import input_shards, writing_documents
from tallygram.inputs.document_reader import DocumentReader
from tallygram.inputs.shard_names import named_sources
from tallygram.inputs.skips import skip_warnings
from tallygram.running.resuming import retry_if_cache_damaged
from tallygram.running.runner import Runner
from tallygram.settings.curation import DecontaminateSettings
from tallygram.store.cache import scratch_folder
from tallygram.store.table_files import draft_table, scan_parquet
from tallygram.tasks.curate.match_documents import (
    FATES,
    Matching,
    blank_warnings,
    count_found,
    decide_matches,
    find_hits,
    find_seams,
    list_owners,
)
from tallygram.tasks.curate.search_items import Items, index_items, read_items, shared_file_warnings
from tallygram.tasks.curate.write_outputs import Fates
from tallygram.text.tokenizers import tokenizer_of


@retry_if_cache_damaged
def decontaminate(settings: DecontaminateSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        names, sources = named_sources(settings.inputs, scratch)
        size = sum(source.stamp()[0] for source in sources)
        tokenizer = replace(tokenizer_of(vars(settings)), compiled=repays_compiling(size // 2))
        items = Items(scratch / "items", settings.order)
        item_names, tests = named_sources(settings.items, scratch)
        notes, skips = read_items(settings, item_names, tests, items.folder / "items.parquet")
        runner.call("index", index_items, items, tokenizer)
        items_key, lengths = runner.call("owners", list_owners, items)
        figures = partial(item_figures, len(lengths), too_short=int(sum(lengths < settings.order)))
        warnings = skip_warnings(skips) + shared_file_warnings(tests, sources)
        warnings += unchecked_warnings(figures(0), settings)

        reader = DocumentReader(settings, with_records=settings.output is not None)
        reducer = partial(find_hits, items, tokenizer)
        key = ["item hits", items_key, tokenizer.spec, settings.order]
        documents = cached_documents(sources, reader, reducer, key, scratch, runner)
        shards = input_shards(names, documents)
        warnings += blank_warnings(shards)
        settings.refuse_if_strict(warnings)
        plan = Matching(items, scratch / "seams", Fates(scratch / "fates", FATES), scratch)
        long_texts = [each.blocks for each in shards if each.format == "txt" and each.blocks[1:]]
        runner.call("seams", find_seams, items, long_texts, plan.seams)
        work = [(each.name, each.format == "txt", b) for each in shards for b in each.blocks]
        reasons = runner.map("divide", partial(decide_matches, plan), work)
        found = runner.call("count", count_found, plan, documents.blocks)

        table, fates = settings.matches, plan.fates
        with writing_documents(settings, names, documents, fates, reasons, runner, table) as done:
            division, drafts = done
            if table:
                files = (b.file_in(scratch / "matches", ".parquet") for b in documents.blocks)
                runner.call("matches", draft_table, scan_parquet(*files), table, drafts[table])
    division.warnings.extend(warnings)
    outcome = division.outcome(settings.output, **figures(found), order=settings.order)
    outcome.notes[:0] = [*notes, f"{found:,} of {len(lengths):,} items are in the corpus"]
    return with_limits(outcome, settings.gate)
