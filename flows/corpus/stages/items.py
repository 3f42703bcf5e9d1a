"""The first stage of a search for test items: read them, and index what is to be found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.command.runner import Runner
from tallygram.corpus.settings.curation import ItemSearch
from tallygram.inputs.shard_names import named_sources
from tallygram.inputs.skips import Skip, skip_warnings
from tallygram.inputs.sources import Source
from tallygram.store.arrays import Array
from tallygram.tasks.corpus.clean.read_items import read_items, shared_file_warnings
from tallygram.tasks.corpus.clean.search_items import Items, index_items
from tallygram.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class IndexedItems:
    items: Items
    count: int
    wordless: int
    notes: list[str]
    warnings: list[str]
    skips: list[Skip]


def indexed_items(
    settings: ItemSearch,
    tokenizer: Tokenizer,
    corpus: Sequence[Source],
    scratch: Path,
    runner: Runner,
) -> IndexedItems:
    names, sources = named_sources(settings.items, scratch)
    read = read_items(settings, tokenizer, names, sources)
    items = Items(scratch / "items", settings.order, settings.least_words)
    items.save(read.items, read.texts)
    lengths = runner.call("index", index_items, items, tokenizer)
    warnings = skip_warnings(read.skips) + shared_file_warnings(sources, corpus)
    warnings += _judge_lengths(settings, lengths)
    wordless = int((lengths == 0).sum())
    return IndexedItems(items, len(lengths), wordless, read.notes, warnings, read.skips)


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
    if wordless := len(lengths) - filled:
        warnings.append(f"{wordless:,} of {len(lengths):,} items have no words to look for")
    return warnings
