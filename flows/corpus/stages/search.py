"""The search for test items: read and index them, and find their hits in each document."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from tallygram.command.compiling import repays_compiling
from tallygram.command.errors import InputError
from tallygram.command.runner import in_batches
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.items import ItemSearch
from tallygram.flows.corpus.stages.annotation import AnnotatedCorpus, Cleaning, annotate
from tallygram.inputs.shard_names import named_sources
from tallygram.inputs.skips import Skip, skip_warnings
from tallygram.store.arrays import Array
from tallygram.store.files import checksum
from tallygram.tasks.corpus.clean.describe_hits import describe_items
from tallygram.tasks.corpus.clean.read_items import read_items
from tallygram.tasks.corpus.clean.search_items import ItemAnnotator, Items, index_items, list_hits
from tallygram.text.tokenizers import tokenizer_of

_TASK_BLOCKS = 100


@dataclass(frozen=True)
class Search:
    corpus: AnnotatedCorpus
    items: Items
    hits: Path  # a folder, with files for each block
    by_item: pl.DataFrame
    # Of reading the items:
    notes: list[str]
    warnings: list[str]
    skips: list[Skip]


def search_corpus(
    settings: ItemSearch, reader: DocumentReader, work: Cleaning, min_coverage: float = 0
) -> Search:
    scratch, runner, tokenizer = work.scratch, work.driver, tokenizer_of(vars(settings))
    _, sources = named_sources(settings.inputs, scratch)
    item_names, item_sources = named_sources(settings.items, scratch)
    read = read_items(settings, tokenizer, item_names, item_sources)
    rules = settings.order, settings.least_words, not settings.no_edits, not settings.with_template
    items = Items(scratch / "items", *rules)
    items.save(items=read.items)
    lengths = runner.call("index", index_items, items, tokenizer, read.texts)
    warnings = skip_warnings(read.skips)
    paths = {source.path for source in sources}
    shared = [source.name for source in item_sources if source.path in paths]
    if shared:
        warnings.append(f"{shared[0]} is also part of the corpus, so its items are found there")
    warnings += _judge_lengths(settings, lengths)
    runner.warn(warnings)

    reader = replace(reader, all_columns=settings.text_column is None, in_parts=True)

    def annotator_for(size: int) -> ItemAnnotator:
        own = replace(tokenizer, compiled=repays_compiling(size // 2))
        return ItemAnnotator(items, work.exchange.parcel(items.folder), own, reader.all_columns)

    texts_key = checksum(read.texts.hash_rows().to_numpy().tobytes())
    key = ["hits and copies", texts_key, tokenizer.spec, rules]
    corpus = annotate(work, settings.inputs, reader, annotator_for, key)

    hits = scratch / "hits"
    batches = in_batches(corpus.shards, lambda shard: len(shard.blocks), _TASK_BLOCKS)
    runner.map("hits", partial(list_hits, items, hits), batches)
    by_item = runner.call("describe", describe_items, items, hits, corpus.blocks, min_coverage)
    return Search(corpus, items, hits, by_item, read.notes, warnings, read.skips)


def _judge_lengths(settings: ItemSearch, lengths: Array) -> list[str]:
    """Refuse items of which a search could say little, and warn of the few that are so short."""
    least, filled = settings.least_words, int((lengths > 0).sum())
    if not filled:
        raise InputError("no item has a word; check --items and --item-column")
    tiny = int((lengths[lengths > 0] < least).sum())
    problem = f"{tiny:,} of {len(lengths):,} items have fewer than {least} words"
    if 2 * tiny > filled and settings.min_words is None:
        raise InputError(
            f"{problem}, and so may occur in any text by chance; check --item-column, or pass "
            f"--min-words 1 to match them anywhere, or --min-words {least} to match them only "
            "as whole documents"
        )
    warnings = []
    if tiny and settings.min_words is None:
        warnings.append(f"{problem}, and match only a document that has no other words")
    wordless = len(lengths) - filled
    if wordless:
        warnings.append(f"{wordless:,} of {len(lengths):,} items have no words to look for")
    return warnings
