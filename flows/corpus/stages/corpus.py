"""The first stages of every flow that reads a corpus: find, fingerprint and tokenize it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from tallygram.command.compiling import repays_compiling
from tallygram.command.errors import InputError
from tallygram.command.runner import Runner, in_batches
from tallygram.command.values import Input
from tallygram.inputs.settings import CorpusReading, TextReading
from tallygram.inputs.shards import Shard
from tallygram.inputs.skips import Skip, skip_warnings
from tallygram.inputs.sources import Source, find_sources
from tallygram.lm.counting.partitions import target_windows
from tallygram.runs.run import RunInput
from tallygram.store.cache import cache_area
from tallygram.tasks.corpus.read.token_blocks import TokenBlock, WordBlock
from tallygram.tasks.corpus.read.tokenize import CorpusFile, Group, fingerprint_file, tokenize_group
from tallygram.text.tokenizers import Tokenizer

Item = TypeVar("Item")
Result = TypeVar("Result")
SomeBlock = TypeVar("SomeBlock", bound=WordBlock)

_READ = ("lines", "sentences", "words", "bytes")
_PASSED_OVER = ("blank_lines", "zero_weight_lines", "stray_markers")
# Small files share a task. Each counts as at least this large, for the cost of opening it.
_FILE_BYTES = 8 << 10
BYTES_A_WORD = 5
_TASK_BYTES = 4 << 20
# A few small files are cheap enough alone, and then every command shares their tokens.
_MANY_FILES = 32
# A group's usual size, in which each file counts as a little larger, so that empty ones end it too.
_GROUP_BYTES = 1 << 20
_MEMBER_BYTES = 2 << 10
# Of the loops that can be compiled, a word passes through two in tokenizing and one in shuffling.
TRAINING_LOOPS = 3


@dataclass(frozen=True)
class Corpus:
    corpus_files: list[CorpusFile]
    blocks_by_file: list[list[TokenBlock]]  # a group's block stands with its first file
    read: dict[str, int]
    skips: list[Skip]
    hidden_bytes: int = 0  # see Tokenizer.hidden_bytes

    @property
    def blocks(self) -> list[TokenBlock]:
        return list(chain(*self.blocks_by_file))

    @property
    def fingerprints(self) -> list[dict[str, Any]]:
        return [corpus_file.fingerprint for corpus_file in self.corpus_files]

    def recorded(self, role: str, name: str) -> RunInput:
        return recorded_input(role, name, self.corpus_files, self.read["lines"])

    def warnings(self) -> list[str]:
        return reading_warnings(self.corpus_files, self.skips)


def reading_warnings(corpus_files: Sequence[CorpusFile], skips: Sequence[Skip]) -> list[str]:
    return some_warnings([corpus_file.shards[0].warnings for corpus_file in corpus_files], skips)


def some_warnings(by_file: Sequence[Sequence[str]], skips: Sequence[Skip]) -> list[str]:
    warnings = skip_warnings(skips)
    # One file's warning stands for those of the files that are like it.
    doubts = [*chain(*by_file)]
    warnings += doubts[:1]
    if len(doubts) > 1:
        warnings.append(f"{len(doubts) - 1:,} more warnings like that, of other files")
    return warnings


def recorded_input(role: str, name: str, corpus_files: Sequence[CorpusFile], rows: int) -> RunInput:
    files = [corpus_file.fingerprint for corpus_file in corpus_files]
    return RunInput(role, name, called(corpus_files), rows, files)


def called(corpus_files: Sequence[CorpusFile]) -> str:
    first, *others = corpus_files
    return first.source.name + (f" and {len(others)} more" if others else "")


def block_batches(
    blocks: Sequence[SomeBlock], order: int, partitions: int = 4
) -> list[tuple[int, Sequence[SomeBlock]]]:
    """Make numbered batches, each with up to as many windows as so many partitions have."""
    limit = partitions * target_windows(order)
    return list(enumerate(in_batches(blocks, lambda block: block.windows, limit)))


def map_batches(
    runner: Runner, stage: str, work: Callable[[Item], Result], batches: Sequence[Sequence[Item]]
) -> list[Result]:
    """Do the work on every item, with a task for each batch."""
    return list(chain(*runner.map(stage, partial(_for_each, work), batches)))


def _for_each(work: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    return [work(item) for item in batch]


def estimated_words(sources: Sequence[Source]) -> int:
    return sum(source.text_bytes() for source in sources) // BYTES_A_WORD


def fingerprint_corpus(
    sources: Sequence[Source], reading: TextReading, runner: Runner, weights: str | None = None
) -> list[CorpusFile]:
    batches = in_batches(sources, lambda source: source.stamp()[0] + _FILE_BYTES, 16 << 20)
    return map_batches(runner, "fingerprint", partial(fingerprint_file, reading, weights), batches)


def tokenize_corpus(
    corpus_files: list[CorpusFile],
    reading: CorpusReading,
    tokenizer: Tokenizer,
    scratch: Path,
    runner: Runner,
    loops: int = TRAINING_LOOPS,
    grouped: bool = False,
) -> Corpus:
    """Tokenize the files into the cache.

    `loops` is how many loops that can be compiled each word passes through in the whole flow.
    If `grouped`, small files may share a block, whose lines `TokenBlock.with_files` tells apart.
    """
    words = estimated_words([corpus_file.source for corpus_file in corpus_files])
    tokenizer = replace(tokenizer, compiled=repays_compiling(words * loops))
    shards = [(corpus_file, shard) for corpus_file in corpus_files for shard in corpus_file.shards]
    many = grouped and len(corpus_files) >= _MANY_FILES
    groups: list[Group] = [*_groups(shards)] if many else [[shard] for shard in shards]
    batches = in_batches(groups, lambda group: sum(map(_shard_bytes, group)), _TASK_BYTES)
    task = partial(tokenize_group, reading, tokenizer, cache_area("tokens"), scratch)
    results = map_batches(runner, "tokenize", task, batches)

    blocks: list[list[TokenBlock]] = []
    tally: Counter[str] = Counter()
    skips: list[Skip] = []
    for ((_, shard), *others), tokenized in zip(groups, results, strict=True):
        if not shard.byte_range.start:
            blocks.append([])
        blocks[-1] += tokenized.blocks
        blocks += [[] for _ in others]
        skips += tokenized.skips
        tally.update(tokenized.tally)
    if not any(blocks):
        useless = "blank or bad" if skips else "blank"
        raise InputError(
            f"{called(corpus_files)}: empty, or only {useless} lines; "
            "give text with a sentence on each line"
        )
    read = {name: tally[name] for name in (*_READ, *_PASSED_OVER)}
    corpus = Corpus(corpus_files, blocks, read, skips, tally["hidden_bytes"])
    runner.warn(corpus.warnings())
    return corpus


def read_corpus(
    inputs: Sequence[Input],
    reading: CorpusReading,
    tokenizer: Tokenizer,
    scratch: Path,
    runner: Runner,
    grouped: bool = False,
) -> Corpus:
    corpus_files = fingerprint_corpus(find_sources(inputs, scratch), reading, runner)
    return tokenize_corpus(corpus_files, reading, tokenizer, scratch, runner, grouped=grouped)


def _groups(shards: Sequence[tuple[CorpusFile, Shard]]) -> Iterator[Group]:
    """Group small files. A file's hash says if it ends a group, so a new one changes no other."""
    group: list[tuple[CorpusFile, Shard]] = []
    filled = 0
    for corpus_file, shard in shards:
        size = corpus_file.groupable_bytes
        if group and (size is None or shard.format != group[0][1].format):
            yield group
            group, filled = [], 0
        group.append((corpus_file, shard))
        weight = (size or 0) + _MEMBER_BYTES
        filled += weight
        ends = size is None or int(corpus_file.fingerprint["sha256"], 16) % _GROUP_BYTES < weight
        if ends or filled > _TASK_BYTES:
            yield group
            group, filled = [], 0
    if group:
        yield group


def shard_batches(
    shards: Sequence[tuple[CorpusFile, Shard]],
) -> list[list[tuple[CorpusFile, Shard]]]:
    return in_batches(shards, _shard_bytes, _TASK_BYTES)


def _shard_bytes(item: tuple[CorpusFile, Shard]) -> int:
    corpus_file, shard = item
    return (shard.byte_range.end or corpus_file.stamp[0]) - shard.byte_range.start + _FILE_BYTES
