"""From an ARPA file to a model's tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.errors import InputError
from tallygram.lm.arpa_reader import ArpaReader
from tallygram.lm.imported_tree import RepeatedEntry, entries, imported_levels
from tallygram.lm.levels import Level
from tallygram.lm.model_tables import VOCAB_FILE, PartitionWriter, write_file
from tallygram.lm.partitions import Layout, is_terminal, plan_ranges, target_windows
from tallygram.lm.vocabulary import BOS_ID, SPECIAL_WORDS
from tallygram.lm.windows import Ids, context_column
from tallygram.store.arrays import load_array, save_arrays
from tallygram.store.listing import FileEntries
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.train.shuffle import Dealing, Partition, Sizes
from tallygram.text.tokenizers import BOS, EOS, UNK, Tokenizer

# KenLM's value for a file without <unk>.
_LOG10_ABSENT_UNKNOWN = -100.0
# Beyond this, a probability or backoff does not fit in 32 bits.
_LOG10_FLOAT32_RANGE = 37


@dataclass(frozen=True)
class ParsedArpa:
    reader: ArpaReader
    folder: Path
    order: int
    words: int
    batches: int
    ranges: tuple[list[int], set[int]]
    precision: type[np.floating[Any]]
    warnings: list[str]


def parse_arpa(reader: ArpaReader, folder: Path) -> ParsedArpa:
    """Save the unigrams, and every other entry in numbered batches."""
    sections = groupby(reader.batches(), key=lambda batch: batch[0])
    first_order, first = next(sections, (0, iter(())))
    if first_order != 1:
        raise InputError(f"{reader.source.name} has no unigrams; export it again")
    unigrams, warnings = _unigrams(reader, pl.concat(rows for _, rows in first))
    save_parquet(unigrams, folder / "unigrams.parquet", fast=True)
    order, words = len(reader.declared), pl.Enum(unigrams["w0"])

    masses, extreme, unreachable = np.zeros(unigrams.height, np.int64), 0.0, 0
    waiting: list[Ids] = []
    batches = 0
    for length, rows in chain([(1, unigrams)], chain.from_iterable(group for _, group in sections)):
        ids = _ids(reader, rows, length, words)
        reachable = ~(ids[:, 1:] == BOS_ID).any(axis=1)
        unreachable += int((~reachable).sum())
        rows, ids = rows.filter(reachable), ids[reachable]
        logs = rows.select("log10_prob", "log10_backoff").to_numpy()
        extreme = max(extreme, np.abs(logs[np.isfinite(logs)]).max(initial=0))
        for found in _entries(rows, ids, order):
            masses += np.bincount(context_column(found, 1), minlength=len(masses))
            waiting.append(found)
        if sum(map(len, waiting)) > 4 * target_windows(order):
            save_arrays(folder / f"{batches}.bin", [np.concatenate(waiting)])
            waiting, batches = [], batches + 1
    save_arrays(
        folder / f"{batches}.bin", [np.concatenate([np.empty((0, order + 3), np.int32), *waiting])]
    )
    if unreachable:
        warnings.append(f"left out {unreachable:,} n-grams with <s> inside, which no sentence has")
    ranges = plan_ranges(masses, order) if order > 1 else ([0], set())
    precision = np.float64 if extreme > _LOG10_FLOAT32_RANGE else np.float32
    return ParsedArpa(
        reader, folder, order, unigrams.height, batches + 1, ranges, precision, warnings
    )


def shuffle_entries(arpa: ParsedArpa, dealing: Dealing, batch: int) -> Sizes:
    return dealing.save(batch, load_array(arpa.folder / f"{batch}.bin", 0))


def write_unigrams(arpa: ParsedArpa, tables: Path) -> FileEntries:
    unigrams = scan_parquet(arpa.folder / "unigrams.parquet").collect()
    ids, none = np.arange(unigrams.height, dtype=np.int32), np.zeros(unigrams.height, np.uint8)
    writer = PartitionWriter(tables, 0, arpa.precision, has_counts=False)
    prob = 10 ** unigrams["log10_prob"].to_numpy()
    writer.write_shared(Level.of_one_context(ids, none, none), (prob, np.ones(1)))
    vocabulary = unigrams.select(id=pl.Series(ids), word="w0", count=pl.lit(None, pl.Int64))
    return writer.files | write_file(tables, VOCAB_FILE, vocabulary.to_arrow())


def write_imported(
    arpa: ParsedArpa, layout: Layout, tables: Path, partition: Partition
) -> FileEntries:
    """Padding with -1 has sent the entries of a shared order to the partition that holds it."""
    start, number = partition.start, layout.find(partition.start)
    top = len(start) if is_terminal(start, arpa.order) else arpa.order
    writer = PartitionWriter(tables, number, arpa.precision, has_counts=False)
    levels = imported_levels(next(partition.batches()), start, top, arpa.order)
    try:
        for order, (level, *estimate) in enumerate(levels, 2):
            if layout.holds(number, order):
                writer.write_next(level, (estimate[0], estimate[1]))
            else:
                writer.begin_under(start[: order - 1])
    except RepeatedEntry as repeated:
        raise arpa.reader.fault(repeated.args[0] % 2**32, "this n-gram is listed twice") from None
    return writer.files


def imported_facts(arpa: ParsedArpa, tokenizer: Tokenizer) -> dict[str, Any]:
    return {
        "settings": {"order": arpa.order, "smoothing": "imported", **tokenizer.spec, "delta": None},
        "backs_off": True,
        "counts": "absent",
        "unknown_mapping": None,
        "inputs": [arpa.reader.source.fingerprint()],
        "read": {},
        "discounts": [[]] * arpa.order,
        "warnings": arpa.warnings,
    }


def _unigrams(reader: ArpaReader, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """In the order of their ids."""
    for line in rows["line"].filter(~rows["w0"].is_first_distinct()):
        raise reader.fault(line, "this word is listed twice")
    for marker in (BOS, EOS):
        if marker not in rows["w0"]:
            raise reader.fault(rows["line"][-1], f"the unigrams end without {marker}")
    warnings = []
    if UNK not in rows["w0"] and UNK.upper() in rows["w0"]:
        rows = rows.with_columns(pl.col("w0").replace(UNK.upper(), UNK))
    elif UNK not in rows["w0"]:
        rows = pl.concat(
            [rows, pl.DataFrame([(0, _LOG10_ABSENT_UNKNOWN, 0.0, UNK)], rows.schema, orient="row")]
        )
        warnings.append(
            "the file has no <unk>, so an unknown word gets log10 probability -100, as in KenLM; "
            "judge it by perplexity_without_oov"
        )
    rank = pl.col("w0").replace_strict(SPECIAL_WORDS, range(3), default=3)
    never = pl.when(pl.col("w0") == BOS).then(-np.inf).otherwise("log10_prob")
    return rows.sort(rank, -pl.col("log10_prob"), "w0").with_columns(log10_prob=never), warnings


def _ids(reader: ArpaReader, rows: pl.DataFrame, length: int, words: pl.Enum) -> Ids:
    ids = np.empty((rows.height, length), np.int32)
    for place in range(length):
        spelled = rows[f"w{place}"]
        coded = spelled.cast(words, strict=False)
        if coded.has_nulls():
            coded = coded.fill_null(spelled.replace(UNK.upper(), UNK).cast(words, strict=False))
        for row in coded.is_null().arg_true():
            raise reader.fault(rows["line"][row], f"{spelled[row]!r} is not among the unigrams")
        ids[:, place] = coded.to_physical().to_numpy()
    return ids


def _entries(rows: pl.DataFrame, ids: Ids, order: int) -> Iterator[Ids]:
    lines = rows["line"].to_numpy().astype(np.int32)
    if ids.shape[1] > 1:
        yield entries(ids, 10 ** rows["log10_prob"].to_numpy(), lines, order, as_contexts=False)
    backoffs = rows["log10_backoff"].to_numpy()
    if (given := backoffs != 0).any():
        yield entries(ids[given], 10 ** backoffs[given], lines[given], order, as_contexts=True)
