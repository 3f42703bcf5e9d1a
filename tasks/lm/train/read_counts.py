"""Turning stored counts, a model's or a table's, back into weighted windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.count_lists import checked_counts, read_counts
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.settings import Reading
from tallygram.inputs.sources import Source
from tallygram.inputs.word_lists import are_numbers
from tallygram.lm.counting import provenance
from tallygram.lm.counting.count_audit import CountAudit
from tallygram.lm.counting.provenance import Provenance
from tallygram.lm.model_tables import ngrams_file
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, SPECIAL_WORDS
from tallygram.tasks.corpus.read.token_blocks import CountBlock
from tallygram.text.tokenizers import BOS, EOS, UNK, WHITESPACE_TOKEN
from tallygram.text.tokens import encode_lists


@dataclass(frozen=True)
class InputCounts:
    name: str
    blocks: list[CountBlock]
    provenance: Provenance | None  # None for a table that we did not write
    has_unknown: bool
    gap: str | None = None  # why these are not the complete counts of a corpus
    has_marks: bool = True
    contradicts_itself: bool = False  # its lower orders are not the sums of its highest


def model_block(model: StoredModel, top: int, folder: Path, partition: int) -> CountBlock:
    """The windows of order `top`: its n-grams, and the shorter ones that begin a sentence."""
    windows, weights = [np.empty((0, top), np.int32)], [np.empty(0, np.int64)]
    for order in range(min(top, 2), top + 1):
        if model.layout.holds(partition, order):
            names = [f"w{place}" for place in range(1, order + 1)]
            rows = model.read(ngrams_file(order, partition), [*names, "count"])
            rows = rows.filter(rows["count"] > 0, (rows["w1"] == BOS_ID) | (order == top))
            padding = ((0, 0), (top - order, 0))
            windows.append(np.pad(rows.select(names).to_numpy(), padding, constant_values=BOS_ID))
            weights.append(rows["count"].to_numpy())
    ids = np.concatenate(windows)
    # One block lists every word, so that a word that never occurred stays in the vocabulary.
    used = np.full(model.vocabulary.height, partition == 0)
    used[ids] = used[BOS_ID] = True
    own_ids = (np.cumsum(used, dtype=np.int32) - 1)[ids]
    words = model.vocabulary["word"].filter(used)
    return CountBlock.save(folder / f"{partition}.bin", words, own_ids, np.concatenate(weights))


def read_count_list(reading: Reading, top: int, work: tuple[Sequence[Source], Path]) -> InputCounts:
    """The sources are the files of one table."""
    sources, folder = work
    name = sources[0].name
    audit = CountAudit(top, *pl.Series([BOS, EOS]).hash())
    blocks: list[CountBlock] = []
    found, has_unknown, longest = None, False, 0
    for source in sources:
        fields = _FurtherFields()
        for table, batch in read_counts(source, reading, provenance.COLUMN):
            for note in batch["note"].drop_nulls().unique() if "note" in batch.columns else ():
                if note:
                    found = _agreeing(found, Provenance.parse(note, name), name)
            batch = checked_counts(table, batch)
            if isinstance(table, PlainText):
                fields.add(batch["ngram"])
            words = batch["ngram"].str.extract_all(WHITESPACE_TOKEN)
            longest = max(longest, *words.list.len().unique(), 0)
            has_unknown |= bool(words.filter(batch["count"] > 0).list.contains(UNK).any())
            path = folder / f"{len(blocks)}.bin"
            blocks.append(_table_block(table, batch.with_columns(ngram=words), audit, path))
        fields.refuse(source.name)
    gap = audit.fault()
    if gap and 0 < longest < top:
        raise InputError(f"{name} has no n-gram of order {top}; pass --order {longest}")
    if audit.is_empty():
        raise InputError(f"{name} counts no n-gram of order {top}; check the file and --order")
    if gap and found:
        raise InputError(
            f"{name} does not hold the complete counts that were exported: {gap}; export it again"
        )
    contradicts = bool(audit.lower_order_fault())
    return InputCounts(name, blocks, found, has_unknown, gap, audit.has_marks(), contradicts)


class _FurtherFields:
    """Tells years, ranks or tags before a line's count from words that tabs separate."""

    def __init__(self) -> None:
        self._example: str | None = None
        self._all_have_a_number = True
        self._mixes_separators = False

    def add(self, ngrams: pl.Series) -> None:
        ngrams = ngrams.str.strip_chars(" \t")
        tabbed = ngrams.filter(ngrams.str.contains("\t", literal=True))
        if tabbed.is_empty():
            return
        self._example = self._example or tabbed[0]
        fields = tabbed.str.split("\t").to_frame("field").with_row_index().explode("field")
        numbered = fields["index"].filter(are_numbers(fields["field"]))
        self._all_have_a_number &= numbered.n_unique() == len(tabbed)
        self._mixes_separators |= tabbed.str.contains(r"[^\t ] +[^\t ]").any()

    def refuse(self, name: str) -> None:
        if self._example and (self._all_have_a_number or self._mixes_separators):
            raise InputError(
                f"{name} has more fields than words<TAB>count, such as the years of Google Books' "
                f"lists: {self._example!r:.80} stands before a count. Add a header that calls two "
                "of the columns ngram and count, and an n-gram's rows are summed; or, if all "
                "these are words, put spaces between them"
            )


def _agreeing(earlier: Provenance | None, found: Provenance, name: str) -> Provenance:
    found.require_complete(name)
    if earlier not in (None, found):
        raise InputError(
            f"{name} mixes counts with different tokenizers or <unk> mappings; "
            "count each corpus with the same --tokenizer and --vocab"
        )
    return found


def _table_block(table: Table, batch: pl.DataFrame, audit: CountAudit, path: Path) -> CountBlock:
    top = audit.order
    tokens = encode_lists(pl.concat([pl.Series([SPECIAL_WORDS]), batch["ngram"]]))
    bos, eos = tokens.ids[1:3]
    lengths, hashes = tokens.lengths[1:], tokens.words.hash().to_numpy()
    starts, counts = np.cumsum(tokens.lengths)[:-1], batch["count"].to_numpy()
    windows, weights = [np.empty((0, top), np.int32)], [np.empty(0, np.int64)]
    for order in range(1, top + 1):
        rows = np.flatnonzero((lengths == order) & (counts > 0))
        ids = tokens.ids[starts[rows, None] + np.arange(order)].astype(np.int32)
        for row in rows[
            (ids[:, 1:] == bos).any(axis=1) | (ids[:, :-1] == eos).any(axis=1)
        ].tolist():
            problem = "<s> may only begin an n-gram and </s> only end one; count with one of each"
            raise table.fault(batch["line"][row], problem)
        predicted = ids[:, -1] != bos  # not the lone <s>
        ids, count = ids[predicted], counts[rows][predicted]
        if order < top:
            audit.add_lower(hashes[ids], count)
        whole = (ids[:, 0] == bos) | (order == top)
        windows.append(np.pad(ids[whole], ((0, 0), (top - order, 0)), constant_values=bos))
        weights.append(count[whole])
    all_windows, all_weights = np.concatenate(windows), np.concatenate(weights)
    audit.add_windows(hashes[all_windows], all_weights)
    return CountBlock.save(path, tokens.words, all_windows, all_weights)
