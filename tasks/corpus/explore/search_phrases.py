"""Reading phrases, counting them in a corpus's cached tokens, and noting where they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.corpus.document_reader import record_sources
from tallygram.corpus.phrase_trie import PartialWord, Pattern, PhraseTrie
from tallygram.corpus.settings.counting import FindSettings
from tallygram.inputs.lines import read_blocks
from tallygram.inputs.shards import Shard
from tallygram.inputs.small_files import LINE_BITS
from tallygram.inputs.sources import find_sources
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.read.token_blocks import TokenBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile
from tallygram.text.tokenizers import SENTENCE_MARK, CharacterTokenizer, Tokenizer

# Stands for an asterisk that is meant as one. No text file can hold it.
_ESCAPED = "\0"
_CASELESS_LETTERS = range(0x13000, 0x1342F)  # Egyptian hieroglyphs
SHOWN_MATCHES = 20


def read_phrases(settings: FindSettings, tokenizer: Tokenizer, scratch: Path) -> dict[str, Pattern]:
    """Read the distinct phrases, and cut each as the corpus is cut."""
    origins = dict.fromkeys(settings.phrase, "--phrase")
    sources = find_sources([settings.phrases], scratch) if settings.phrases else []
    for source in sources:
        for block in read_blocks(source, settings.encoding):
            for line, text in enumerate(block.lines(), block.first_line):
                if text.strip():
                    origins.setdefault(text.strip(), f"{source.name}, line {line}:")
    if not origins:
        raise InputError("the file of --phrases is empty; write a phrase on each line")

    phrases = pl.Series([*origins])
    marked = phrases.str.replace_all(r"\*", _ESCAPED, literal=True)

    def refuse(bad: pl.Series, problem: str) -> None:
        if bad.any():
            phrase = phrases.filter(bad)[0]
            raise InputError(f"{origins[phrase]} {phrase!r} {problem}")

    refuse(phrases.str.contains(SENTENCE_MARK), "has a sentence marker; leave it out")
    patterns: list[Pattern]
    if isinstance(tokenizer, CharacterTokenizer):
        meanings = {"*": None, _ESCAPED: "*"}
        patterns = [[meanings.get(c, c) for c in cut] for cut in tokenizer.cut_each(marked)]
    else:
        patterns = _cut_with_wildcards(marked, tokenizer)
    refuse(pl.Series([not any(each) for each in patterns]), "has no word; give one at least")
    return dict(zip(origins, patterns, strict=True))


def _cut_with_wildcards(marked: pl.Series, tokenizer: Tokenizer) -> list[Pattern]:
    """Cut with letters in each wildcard's place, so the tokenizer says which word it belongs to."""
    used = set(marked.str.join("").item())
    letter = next(each for each in map(chr, _CASELESS_LETTERS) if each not in used)
    wildcard = letter * 2  # since scikit-learn's tokenizer drops a word of one letter
    spelled = marked.str.replace_all("*", wildcard, literal=True)
    patterns: list[Pattern] = []
    for tokens in tokenizer.cut_each(spelled.str.replace_all(_ESCAPED, "*", literal=True)):
        pattern: list[str | PartialWord | None] = []
        for token in tokens:
            parts = token.split(wildcard)
            if len(parts) == 1:
                pattern.append(token)
            elif any(parts):
                pattern.append(PartialWord(tuple(parts)))
            else:
                pattern += [None] * (len(parts) - 1)
        patterns.append(pattern)
    return patterns


@dataclass(frozen=True)
class ShardTokens:
    """The blocks of one of a file's shards, or the one block of a group of files."""

    corpus_files: Sequence[CorpusFile]
    blocks: Sequence[TokenBlock]
    matches: Path  # where to save its matches

    @property
    def windows(self) -> int:
        return sum(block.windows for block in self.blocks)


@dataclass(frozen=True)
class Found:
    shard: Shard
    words: pl.DataFrame  # `source` and `words`
    counts: pl.DataFrame  # `phrase`, `source` and `count`
    # A match's sentence is the `nth` of those with tokens that begin on its `line`.
    matches: Path

    @property
    def count(self) -> int:
        return int(self.counts["count"].sum())


def shards_to_search(
    corpus_files: Sequence[CorpusFile], blocks_by_file: Sequence[Sequence[TokenBlock]], folder: Path
) -> Iterator[ShardTokens]:
    for file, blocks in enumerate(blocks_by_file):
        # Each shard has a folder of its own in the cache.
        for part, (_, own) in enumerate(groupby(blocks, lambda block: block.path.parent)):
            files = corpus_files[file : file + len(blocks[0].names)]
            yield ShardTokens(files, [*own], folder / f"{file}-{part}.parquet")


def shards_to_quote(settings: FindSettings, found: Sequence[Found]) -> Iterator[Found]:
    """Yield those with matches that will be written or shown."""
    before = 0
    for each in found:
        if each.count and (settings.output or before < SHOWN_MATCHES):
            yield each
        before += each.count


def words_by_source(
    settings: FindSettings, corpus_files: Sequence[CorpusFile], found: Sequence[Found]
) -> pl.DataFrame:
    """Add up each source's words. An empty file has no shard, but is a source all the same."""
    names = [each.source.name for each in corpus_files if settings.by == "file"]
    files = pl.DataFrame({"source": names, "words": [0] * len(names)}, found[0].words.schema)
    words = pl.concat([files, *(each.words for each in found)])
    return words.group_by("source").agg(pl.sum("words")).sort("source")


def search_shard(settings: FindSettings, trie: PhraseTrie, searched: ShardTokens) -> list[Found]:
    sizes, matches = [], []
    last_line = on_last_line = 0
    for block in searched.blocks:
        loaded = block.load()
        lines, found = loaded.lines, trie.find(loaded.tokens)
        sentences = found["sentence"].to_numpy()
        own = lines[sentences]
        nth = sentences - lines.searchsorted(own) + np.where(own == last_line, on_last_line, 0)
        matches.append(found.drop("sentence").with_columns(line=own, nth=nth))
        sizes.append(pl.DataFrame({"line": lines, "words": loaded.tokens.lengths}))
        # The sentences that begin on one line of prose may lie in two blocks.
        if lines[-1] != last_line:
            last_line, on_last_line = lines[-1], 0
        on_last_line += int((lines == last_line).sum())

    if searched.blocks[0].group:
        return list(_by_member(settings, searched, sizes[0], matches[0]))
    shards = searched.corpus_files[0].shards
    shard = [each for each in shards if each.byte_range.first_line <= sizes[0]["line"][0]][-1]
    words, rows = _with_sources(settings, shard, pl.concat(sizes), pl.concat(matches))
    return [_found(settings, shard, words, rows, searched.matches)]


def _by_member(
    settings: FindSettings, searched: ShardTokens, sizes: pl.DataFrame, matches: pl.DataFrame
) -> Iterator[Found]:
    """Yield each file of a group that may be quoted, and then the other matches and all words."""
    [block], files = searched.blocks, searched.corpus_files
    words = block.with_files(sizes).group_by(source="file").agg(pl.sum("words"))
    rows = block.with_files(matches).select(*matches.columns, source="file")
    members = matches["line"] // (1 << LINE_BITS)
    quoted = members.unique().sort()[: None if settings.output else SHOWN_MATCHES]
    for member in quoted:
        own, path = members == member, searched.matches.with_suffix(f".{member}.parquet")
        yield _found(settings, files[member].shards[0], words.clear(), rows.filter(own), path)
    others = rows.filter(~members.is_in(quoted.implode()))
    yield _found(settings, files[0].shards[0], words, others, searched.matches)


def _found(
    settings: FindSettings, shard: Shard, words: pl.DataFrame, rows: pl.DataFrame, path: Path
) -> Found:
    counts = rows.group_by("phrase", "source").agg(count=pl.len().cast(pl.Int64))
    if rows.height:
        ordered = rows.lazy().sort("line", "nth", "start", "phrase")
        kept = ordered if settings.output else ordered.head(SHOWN_MATCHES)
        save_parquet(kept.collect(), path, fast=True)
    return Found(shard, words, counts, path)


def _with_sources(
    settings: FindSettings, shard: Shard, sizes: pl.DataFrame, matches: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Count each source's words, and give the matches their source."""
    if settings.by == "file":
        source = pl.lit(shard.source.name).alias("source")
        return sizes.select(source, pl.sum("words")), matches.with_columns(source)
    sources = pl.concat(record_sources(settings, shard))
    words = sizes.join(sources, on="line", how="full").group_by("source").agg(pl.sum("words"))
    return words, matches.join(sources, on="line", how="left")
