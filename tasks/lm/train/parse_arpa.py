"""From an ARPA file to a model's entries."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.lm.arpa.imported_tree import entries
from tallygram.lm.arpa.note import imported_tokenizer
from tallygram.lm.arpa.reader import ArpaReader
from tallygram.lm.counting.partitions import target_windows
from tallygram.lm.settings.making import ImportSettings
from tallygram.lm.vocabulary import BOS_ID, SPECIAL_WORDS, Ids
from tallygram.tasks.lm.train.write_entries import EntryFile, Uncounted
from tallygram.text.tokenizers import BOS, EOS, UNK, Tokenizer

# KenLM's value for a file without <unk>.
_LOG10_ABSENT_UNKNOWN = -100.0
# Beyond this, a probability or backoff does not fit in 32 bits.
_LOG10_FLOAT32_RANGE = 37


def parse_arpa(
    settings: ImportSettings, reader: ArpaReader, subwords: Tokenizer | None, folder: Path
) -> tuple[Uncounted, list[EntryFile], list[str]]:
    """The model, the files of its entries, and warnings."""
    sections = groupby(reader.batches(), key=lambda batch: batch[0])
    first_order, first = next(sections, (0, iter(())))
    if first_order != 1:
        raise InputError(f"{reader.source.name} has no unigrams; export it again")
    tokenizer = subwords or imported_tokenizer(settings, reader.preamble, reader.source.name)
    unigrams, warnings = _unigrams(reader, pl.concat(rows for _, rows in first))
    warnings += tokenizer.misfit_warnings(unigrams["w0"], reader.source.name)
    order, words = len(reader.declared), pl.Enum(unigrams["w0"])

    extreme, unreachable = 0.0, 0
    waiting: list[Ids] = []
    files: list[EntryFile] = []
    for length, rows in chain([(1, unigrams)], chain.from_iterable(group for _, group in sections)):
        ids = _ids(reader, rows, length, words)
        reachable = ~(ids[:, 1:] == BOS_ID).any(axis=1)
        unreachable += int((~reachable).sum())
        rows, ids = rows.filter(reachable), ids[reachable]
        logs = rows.select("log10_prob", "log10_backoff").to_numpy()
        extreme = max(extreme, np.abs(logs[np.isfinite(logs)]).max(initial=0))
        waiting += _entries(rows, ids, order)
        if sum(map(len, waiting)) > 4 * target_windows(order):
            files.append(EntryFile.save(folder / f"{len(files)}.bin", np.concatenate(waiting)))
            waiting = []
    if waiting:
        files.append(EntryFile.save(folder / f"{len(files)}.bin", np.concatenate(waiting)))
    if unreachable:
        warnings.append(f"left out {unreachable:,} n-grams with <s> inside, which no sentence has")
    prob, is_extreme = 10 ** unigrams["log10_prob"].to_numpy(), extreme > _LOG10_FLOAT32_RANGE
    model = Uncounted(order, unigrams["w0"], prob, tokenizer, "imported", extreme=is_extreme)
    return model, files, warnings


def _unigrams(reader: ArpaReader, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The checked unigrams in the order of their ids, and warnings."""
    reader.refuse(rows["line"].filter(~rows["w0"].is_first_distinct()), "this word is listed twice")
    for marker in (BOS, EOS):
        if marker not in rows["w0"]:
            raise reader.fault(rows["line"][-1], f"the unigrams end without {marker}")
    warnings = []
    if UNK not in rows["w0"] and UNK.upper() in rows["w0"]:
        rows = rows.with_columns(pl.col("w0").replace(UNK.upper(), UNK))
    elif UNK not in rows["w0"]:
        unknown = pl.DataFrame([(0, _LOG10_ABSENT_UNKNOWN, 0.0, UNK)], rows.schema, orient="row")
        rows = pl.concat([rows, unknown])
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
        if coded.has_nulls():
            row = coded.is_null().arg_true()[0]
            raise reader.fault(rows["line"][row], f"{spelled[row]!r} is not among the unigrams")
        ids[:, place] = coded.to_physical().to_numpy()
    return ids


def _entries(rows: pl.DataFrame, ids: Ids, order: int) -> Iterator[Ids]:
    lines = rows["line"].to_numpy().astype(np.int32)
    if ids.shape[1] > 1:
        yield entries(ids, 10 ** rows["log10_prob"].to_numpy(), lines, order, as_contexts=False)
    backoffs = rows["log10_backoff"].to_numpy()
    given = backoffs != 0
    if given.any():
        yield entries(ids[given], 10 ** backoffs[given], lines[given], order, as_contexts=True)
