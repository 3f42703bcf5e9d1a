"""Documents as vectors: count their terms, merge the terms, weigh, and perhaps reduce the rank."""

from dataclasses import replace
from functools import partial

from tallygram.command.compiling import repays_compiling
from tallygram.command.errors import InputError
from tallygram.command.imports import require_extra, require_package
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.bags import Bagger
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.folders import VectorSet
from tallygram.corpus.output.folders import vector_set_outcome
from tallygram.corpus.settings.vectors import VectorsSettings
from tallygram.flows.corpus.stages.corpus import called
from tallygram.flows.corpus.stages.documents import read_documents
from tallygram.inputs import names
from tallygram.inputs.records import Wanted
from tallygram.inputs.skips import by_reason, skips_table
from tallygram.inputs.sources import find_sources
from tallygram.sql.corpus.views import vector_views
from tallygram.sql.views import views_script
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import VECTOR_SET, drafting, seal
from tallygram.store.listing import list_files
from tallygram.store.table_files import save_parquet
from tallygram.store.table_sets import listed_tables, publish_tables
from tallygram.tasks.corpus.explore import weighing
from tallygram.text.tokenizers import tokenizer_of


def vectors(settings: VectorsSettings, runner: Runner) -> Outcome:
    settings, reduce = settings.with_defaults(), weighing.count_terms
    if settings.method == "cbow":
        require_extra("cbow", "--method cbow", "gensim")
        from tallygram.tasks.corpus.explore import cbow

        reduce = cbow.count_and_keep_tokens
    elif settings.rank:
        require_package("scipy", "--rank")
    tokenizer = tokenizer_of(vars(settings))
    extras = {"id": Wanted(settings.id, "--id", ("id",), names.ID)}
    reader = DocumentReader(
        settings, extras, whole_files=settings.documents == "files", in_parts=True
    )

    with scratch_folder() as scratch:
        fixed = weighing.fixed_terms(settings, tokenizer, scratch)
        sources = find_sources(settings.inputs, scratch)
        size = sum(source.stamp()[0] for source in sources)
        tokenizer = replace(tokenizer, compiled=repays_compiling(size // 2))
        reducer = partial(reduce, Bagger(tokenizer, settings.ngrams, settings.hash_size))
        documents = read_documents(sources, reader, reducer, scratch, runner)
        with drafting(settings.output, VECTOR_SET) as draft:
            plan, blocks = weighing.VectorPlan(settings, scratch, draft.tables), documents.blocks
            terms, occurrences = runner.call("terms", weighing.merge_terms, plan, blocks, fixed)
            if not occurrences:
                raise InputError(
                    f"{called(documents.corpus_files)}: no document has a term; check "
                    "--text-column, --ngrams, and any --min-documents or --vocab"
                )
            weighed = runner.map(
                "weigh", partial(weighing.weigh_block, plan), list(enumerate(blocks))
            )
            cells, empty = map(sum, zip(*weighed, strict=True))
            values = []
            if settings.method == "cbow":
                runner.call("cbow", cbow.train_cbow, plan, blocks, settings.rank or 0)
            elif settings.rank:
                from tallygram.tasks.corpus.explore.low_rank import reduce_rank

                values = runner.call("svd", reduce_rank, plan, blocks, cells, settings.rank)
            warnings = documents.warnings() + weighing.vector_warnings(empty, values)
            runner.warn(warnings)
            if documents.skips:
                save_parquet(skips_table(documents.skips), plan.file("skipped"))
            facts = {
                "settings": settings.recorded(),
                "inputs": [corpus_file.fingerprint for corpus_file in documents.corpus_files],
                "documents": len(documents),
                "empty": empty,
                "terms": terms,
                "cells": cells,
                "singular_values": values,
                "skipped": by_reason(documents.skips),
                "warnings": warnings,
            }
            manifest = seal(VECTOR_SET, facts | listed_tables(list_files(draft.tables)))
            publish_tables(draft, manifest, views_script(vector_views(manifest)))
    return vector_set_outcome(settings.output, VectorSet(settings.output).info())
