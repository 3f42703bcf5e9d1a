"""De-duplication: hash and sign the documents, find the copies, and write the first of each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.cleaning import DedupSettings
from tallygram.flows.corpus.stages.documents import (
    Documents,
    cached_documents,
    every_document_is_empty,
)
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.inputs.records import Wanted
from tallygram.inputs.shard_names import named_sources
from tallygram.inputs.sources import Source
from tallygram.store.cache import scratch_folder
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean import find_copies as exact
from tallygram.tasks.corpus.clean.write_outputs import Decisions
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock
from tallygram.text.tokenizers import tokenizer_of


def dedup(settings: DedupSettings, runner: Runner) -> Outcome:
    with scratch_folder() as scratch:
        names, sources = named_sources(settings.inputs, scratch)
        documents = _signed(settings, sources, scratch, runner)
        blocks, decisions = (
            documents.blocks,
            Decisions(scratch / "decisions", exact.DECISION_COLUMNS),
        )
        named = documents.labelled(names)
        results = runner.map("list", partial(exact.list_documents, scratch / "listed"), named)
        if not any(count for _, count in results):
            raise every_document_is_empty(documents)
        listed = [path for path, _ in results]

        warnings: list[str] = []
        copies = runner.call(
            "copies", exact.find_copies, settings, listed, scratch / "copies.parquet"
        )
        near = _near(settings, blocks, copies, warnings, runner) if settings.near else None
        runner.warn(warnings)
        clusters = runner.call("gather", exact.gather_duplicates, settings, listed, copies, near)
        decide = partial(exact.decide_duplicates, settings, scratch, decisions)
        reasons = runner.map("divide", decide, blocks)
        table = None
        if settings.clusters:
            table = settings.clusters, scan_parquet(scratch / "clusters.parquet")
        division = write_if_gates_hold(
            settings, names, documents, decisions, reasons, runner, table=table
        )
    division.warnings.extend(warnings)
    return division.outcome(settings.output, clusters=clusters)


def _signed(
    settings: DedupSettings, sources: list[Source], scratch: Path, runner: Runner
) -> Documents:
    extras = {"id": Wanted(settings.id, "--id", ("id",))}
    reader = DocumentReader(
        settings, extras, with_records=settings.output is not None, any_ids=True
    )
    if not settings.near:
        return cached_documents(sources, reader, exact.hash_texts, "hashes", scratch, runner)
    from tallygram.corpus.minhash import SymbolTokenizer, banding
    from tallygram.tasks.corpus.clean.find_near_copies import sign_documents

    usual = SymbolTokenizer(keep_case=settings.keep_case)
    tokenizer = tokenizer_of(vars(settings)) if settings.tokenizer else usual
    # Numba is loaded anyway, so even the least text repays the compiled tokenizer.
    tokenizer = replace(tokenizer, compiled=True)
    reducer = partial(sign_documents, tokenizer, settings.order, settings.near)
    key = ["signatures", tokenizer.spec, settings.order, banding(settings.near)]
    return cached_documents(sources, reader, reducer, key, scratch, runner)


def _near(
    settings: DedupSettings,
    blocks: Sequence[DocumentBlock],
    copies: Path,
    warnings: list[str],
    runner: Runner,
) -> Path:
    from tallygram.tasks.corpus.clean import find_near_copies as near

    folder = copies.with_name("near")
    search = near.NearSearch(settings.near or 1, settings.order, blocks, folder)
    runner.call("mark", near.mark_copies, search, copies)
    parts = [*product(range(search.bands), range(search.parts))]
    runner.map("buckets", partial(near.sort_band, search), parts)
    chosen = runner.call("candidates", near.list_candidates, search)
    shingles = runner.map("shingles", partial(near.gather_shingles, folder, search.order), chosen)
    found, crowded = runner.call("verify", near.verify_candidates, search, shingles)
    if crowded:
        warnings.append(
            f"{crowded:,} kept documents share most of their text with very many others, so some "
            "near duplicates of them may be kept too; remove their common text, or lower --near"
        )
    return found
