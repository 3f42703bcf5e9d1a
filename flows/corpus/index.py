"""Indexing a corpus: keep the parts that still hold, sort the other shards, and publish."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from tallygram.command.compiling import repays_compiling
from tallygram.command.errors import DamagedCache, InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.index.stored_index import Index
from tallygram.corpus.output.folders import index_outcome
from tallygram.corpus.settings.index import IndexSettings
from tallygram.flows.corpus.stages.corpus import (
    BYTES_A_WORD,
    called,
    fingerprint_corpus,
    reading_warnings,
)
from tallygram.flows.lm.lookup_table import build_lookup_table
from tallygram.inputs.settings import CorpusReading
from tallygram.inputs.shards import Shard
from tallygram.inputs.skips import Skip, by_reason
from tallygram.inputs.sources import find_sources
from tallygram.inputs.tokenizer_files import read_tokenizer
from tallygram.lm.stored_model import write_tokenizer
from tallygram.sql.corpus.views import index_views
from tallygram.sql.views import views_script
from tallygram.store.cache import scratch_folder, work_folder
from tallygram.store.cache_entries import entry_name, forget_entry
from tallygram.store.files import key_of
from tallygram.store.folders import INDEX, Draft, drafting, kind_of, read_manifest, seal
from tallygram.store.listing import Listing, file_entry
from tallygram.store.table_files import save_parquet
from tallygram.store.table_sets import listed_tables, publish_tables
from tallygram.tasks.corpus.index.build_part import Building, Part, build_part
from tallygram.tasks.corpus.index.plan_parts import PlannedShard, is_whole, lasting_parts, new_parts
from tallygram.tasks.corpus.read.tokenize import CorpusFile
from tallygram.text.tokenizers import Tokenizer, tokenizer_of


def index(settings: IndexSettings, runner: Runner) -> Outcome:
    if settings.output is None:
        return build_lookup_table(settings.model or _only_model(settings), runner)
    with scratch_folder() as scratch:
        tokenizer = read_tokenizer(settings.tokenizer_file, scratch) or tokenizer_of(vars(settings))
        files = fingerprint_corpus(find_sources(settings.inputs, scratch), settings, runner)
        reading = {name: getattr(settings, name) for name in CorpusReading.declarations()}
        how = entry_name("index", reading, tokenizer.key, settings.fold)
        planned = [_planned(how, file, shard) for file in files for shard in file.shards]
        shards = [shard for file in files for shard in file.shards]

        with drafting(settings.output, INDEX) as draft, work_folder(settings.output, how) as work:
            parts = _kept_parts(draft, planned, runner)
            kept = {place for part in parts for place in part["shards"]}
            new = [place for place in range(len(shards)) if place not in kept]
            words = sum(planned[place].size for place in new) // BYTES_A_WORD
            tokenizer = replace(tokenizer, compiled=repays_compiling(3 * words))
            building = Building(settings, tokenizer, work)
            parts += _built_parts(building, draft, shards, planned, new, runner)
            _publish(settings, tokenizer, files, parts, draft, runner)
    return index_outcome(
        settings.output, Index(settings.output), len({shards[place].source for place in new})
    )


def _only_model(settings: IndexSettings) -> Path:
    first, *others = settings.inputs
    if others or (first.path.exists() and kind_of(first.path) is None) or "*" in first.pattern:
        raise InputError(
            f"{first.label or first.pattern} is no model; to index a corpus, name the folder to "
            "write with -o"
        )
    return first.path


def _planned(how: str, file: CorpusFile, shard: Shard) -> PlannedShard:
    layout = [shard.format, shard.column, shard.prose, vars(shard.byte_range)]
    start, end = shard.byte_range.start, shard.byte_range.end or file.source.text_bytes()
    key = key_of([how, file.fingerprint["sha256"], file.source.partitions, layout])
    return PlannedShard(key, 1 + end - start)


def _kept_parts(draft: Draft, planned: list[PlannedShard], runner: Runner) -> list[Part]:
    """Put into the draft those parts of the output's present index that are needed and whole."""
    with suppress(InputError):  # there is none, or it is damaged
        earlier = read_manifest(draft.folder, INDEX)
        listing = Listing(draft.folder / earlier["tables"], earlier["files"])
        parts = lasting_parts(earlier["parts"], planned)
        listings = [listing.under(part["name"]) for part in parts]
        kept = []
        for part, own, whole in zip(
            parts, listings, runner.map("check", is_whole, listings), strict=True
        ):
            if whole:
                name = _name_of(planned, part["shards"])
                own.link_into(draft.tables / name)
                kept.append(part | {"name": name, "files": own.entries})
        return kept
    return []


def _built_parts(
    building: Building,
    draft: Draft,
    shards: list[Shard],
    planned: list[PlannedShard],
    new: list[int],
    runner: Runner,
) -> list[Part]:
    groups = new_parts(planned, new)
    work = [(_name_of(planned, group), [shards[place] for place in group]) for group in groups]
    parts = runner.map("sort", partial(build_part, building), work)
    for part in parts:
        listing = Listing(building.folder / part["name"], part["files"])
        if not is_whole(listing):
            forget_entry(listing.folder)
            raise DamagedCache(f"{listing.folder} is damaged; run again")
        listing.link_into(draft.tables / part["name"])
    return [
        part | {"keys": [planned[place].key for place in group], "shards": group}
        for part, group in zip(parts, groups, strict=True)
    ]


def _name_of(planned: list[PlannedShard], places: list[int]) -> str:
    """A part's folder. Its places count too, since two files may have the same content."""
    return key_of([(place, planned[place].key) for place in places])


def _publish(
    settings: IndexSettings,
    tokenizer: Tokenizer,
    files: list[CorpusFile],
    parts: list[Part],
    draft: Draft,
    runner: Runner,
) -> None:
    names = [file.source.name for file in files for _ in file.shards]
    by_place = {
        place: read
        for part in parts
        for place, read in zip(part["shards"], part["read"], strict=True)
    }
    read = [by_place[place] for place in range(len(names))]
    shards = [{"file": name, "words": own["words"]} for name, own in zip(names, read, strict=True)]
    if not any(part["segments"] for part in parts):
        raise InputError(f"{called(files)}: empty, or only blank lines; give text to index")
    skips = [Skip(n, *skip) for n, own in zip(names, read, strict=True) for skip in own["skipped"]]
    warnings = reading_warnings(files, skips)
    runner.warn(warnings)

    write_tokenizer(tokenizer, draft.tables)
    sources = pl.DataFrame(shards).group_by(source="file", maintain_order=True).agg(pl.sum("words"))
    save_parquet(sources, draft.tables / "sources.parquet")
    listed = {path.name: file_entry(path) for path in draft.tables.glob("*.parquet")}
    for part in parts:
        listed |= {f"{part['name']}/{name}": entry for name, entry in part.pop("files").items()}
    about = {
        "settings": settings.recorded() | tokenizer.spec,
        "inputs": [file.fingerprint for file in files],
        "words": sum(own["words"] for own in read),
        "sentences": sum(own["sentences"] for own in read),
        "skipped": by_reason(skips),
        "warnings": warnings,
        "shards": shards,
        "parts": sorted(parts, key=lambda part: part["shards"]),
    }
    if settings.id and not any(settings.id in part["columns"] for part in parts):
        raise InputError(f"{called(files)} has no column {settings.id!r}; check --id")
    manifest = seal(INDEX, about | listed_tables(listed))
    publish_tables(draft, manifest, views_script(index_views(manifest)))
