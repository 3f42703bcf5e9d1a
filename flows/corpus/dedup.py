"""De-duplication: hash and sign the documents, find the copies, and write the first of each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import polars as pl

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.minhash import SymbolTokenizer, banding
from tallygram.corpus.settings.cleaning import DedupSettings
from tallygram.flows.corpus.stages.account import Step, opening_of
from tallygram.flows.corpus.stages.annotation import AnnotatedCorpus, Cleaning, annotate, cleaning
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.inputs.records import Wanted
from tallygram.runs.new_run import RunTables
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean import find_copies as exact
from tallygram.tasks.corpus.clean import find_near_copies as near
from tallygram.tasks.corpus.clean import find_repeated_lines as lines
from tallygram.tasks.corpus.clean.annotate import EachBatch
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.find_near_copies import sign_documents
from tallygram.tasks.corpus.clean.verify_near_copies import index_prefixes, verify_candidates
from tallygram.text.tokenizers import Tokenizer, tokenizer_of

_SHOWN_LINES = 20


def dedup(settings: DedupSettings, runner: Runner) -> Outcome:
    with cleaning(runner) as work:
        corpus, scratch, driver = _signed(settings, work), work.scratch, work.driver
        results = corpus.map_blocks("list", partial(exact.list_documents, scratch / "listed"))
        if not any(count for _, count in results):
            raise corpus.without_text()
        listed = [path for path, _ in results]

        copies = scratch / "copies.parquet"
        driver.call("copies", exact.find_copies, settings, listed, copies)
        near = _near(settings, corpus, copies) if settings.near else None
        clusters = driver.call("gather", exact.gather_duplicates, settings, listed, copies, near)
        repeated = _repeated_lines(settings, corpus) if settings.lines else None
        unwritten, amend = (lines.UNWRITTEN_COLUMNS, repeated.cut_from) if repeated else ({}, None)
        decisions = Decisions(scratch / "decisions", exact.DECISION_COLUMNS, unwritten)
        decide = partial(exact.decide_duplicates, settings, scratch, decisions, amend)
        reasons = corpus.map_blocks("divide", decide)
        table = None
        if settings.clusters:
            members = scan_parquet(scratch / "clusters.parquet")
            table = settings.clusters, repeated.in_clusters(members) if repeated else members
        step = Step("dedup", _signature(settings), exact.describe_copies)
        if repeated:
            step = replace(step, add_tables=partial(_add_lines, settings, corpus, repeated))
        division = write_if_gates_hold(settings, corpus, decisions, reasons, step, table=table)
        removed = repeated.count() if repeated else None
    return division.outcome(settings.output, removed_lines=removed, clusters=clusters)


def _signature(settings: DedupSettings) -> str:
    name = "dedup|lines" if settings.lines else "dedup"
    if not settings.near:
        return name
    tokenizer = (settings.tokenizer or "symbols") + ("|case:kept" if settings.keep_case else "")
    return f"{name}|near:{settings.near:g}|order:{settings.order}|tok:{tokenizer}"


def _signed(settings: DedupSettings, work: Cleaning) -> AnnotatedCorpus:
    extras = {"id": Wanted(settings.id, "--id", ("id",))}
    reader = DocumentReader(
        settings, extras, with_records=settings.output is not None, any_ids=True
    )
    describe: Callable[[pl.DataFrame], pl.DataFrame] = exact.hash_texts
    key = ["hashes"]
    if settings.near:
        tokenizer = _tokenizer(settings)
        describe = partial(sign_documents, tokenizer, settings.order, settings.near)
        key = ["signatures", f"{tokenizer.spec} {settings.order} {banding(settings.near)}"]
    if settings.lines:
        describe = partial(lines.with_line_hashes, describe)
        key.append(f"lines of {lines.LEAST_LETTERS} letters")
    return annotate(work, settings.inputs, reader, lambda _: EachBatch(describe), key)


def _repeated_lines(settings: DedupSettings, corpus: AnnotatedCorpus) -> lines.RepeatedLines:
    scratch, driver = corpus.work.scratch, corpus.work.driver
    listed = corpus.map_blocks("lines", partial(lines.list_lines, scratch / "lines"))
    duplicates = scratch / "duplicates.parquet"
    return driver.call("repeats", lines.find_repeated_lines, settings, listed, duplicates)


def _add_lines(
    settings: DedupSettings, corpus: AnnotatedCorpus, found: lines.RepeatedLines, tables: RunTables
) -> None:
    commonest = found.commonest(settings, _SHOWN_LINES)
    texts = corpus.texts("boilerplate", commonest["document"])
    line = lines.lines_of(pl.col("text")).list.get(pl.col("place")).str.strip_chars()
    rows = commonest.join(texts, "document", maintain_order="left")
    tables.write("removed_lines", rows.with_columns(text=opening_of(line)))


def _tokenizer(settings: DedupSettings) -> Tokenizer:
    usual = SymbolTokenizer(keep_case=settings.keep_case)
    tokenizer = tokenizer_of(vars(settings)) if settings.tokenizer else usual
    return replace(tokenizer, compiled=True)


def _near(settings: DedupSettings, corpus: AnnotatedCorpus, copies: Path) -> Path:
    driver, folder = corpus.work.driver, copies.with_name("near")
    search = near.NearSearch(settings.near or 1, settings.order, corpus.blocks, folder)
    driver.call("mark", near.mark_copies, search, copies)
    corpus.map_blocks("keys", partial(near.list_keys, search))
    parts = [*product(range(search.bands), range(search.parts))]
    driver.map("buckets", partial(near.sort_band, search), parts)
    chosen = driver.call("candidates", near.list_candidates, search)
    reducer = partial(near.save_shingles, _tokenizer(settings), settings.order)
    shingles = corpus.reread("shingles", chosen, reducer)
    prefixes = driver.call("prefixes", index_prefixes, settings, search, shingles)
    return driver.call("verify", verify_candidates, search, shingles, prefixes)
