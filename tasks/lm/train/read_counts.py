"""Turning stored counts, a model's or a list's, back into weighted windows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.count_lists import checked_counts, read_counts
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.sources import Source
from tallygram.inputs.word_lists import are_numbers
from tallygram.lm.counting import provenance
from tallygram.lm.counting.count_audit import CountAudit
from tallygram.lm.counting.provenance import Provenance
from tallygram.lm.model_tables import ngrams_file, word_columns
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, SPECIAL_WORDS
from tallygram.tasks.corpus.read.token_blocks import CountBlock
from tallygram.text.tokenizers import BOS, EOS, UNK, WHITESPACE_TOKEN
from tallygram.text.tokens import encode_lists


@dataclass(frozen=True)
class InputCounts:
    name: str
    blocks: list[CountBlock]
    provenance: Provenance | None  # None for a list that we did not write
    has_unknown: bool
    gap: str | None = None  # why these are not the complete counts of a corpus
    has_marks: bool = True
    contradicts_itself: bool = False  # its lower orders are not the sums of its highest


def model_block(model: StoredModel, top: int, folder: Path, partition: int) -> CountBlock:
    """The windows of order `top`: its n-grams, and the shorter ones that begin a sentence."""
    windows, weights = [np.empty((0, top), np.int32)], [np.empty(0, np.int64)]
    for order in range(min(top, 2), top + 1):
        if model.layout.holds(partition, order):
            names = word_columns(order)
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


def read_count_list(settings: TrainSettings, work: tuple[Sequence[Source], Path]) -> InputCounts:
    """Read and audit the files of one count list."""
    sources, folder = work
    name, top = sources[0].name, settings.order
    audit = CountAudit(top, *pl.Series([BOS, EOS]).hash())
    blocks: list[CountBlock] = []
    found, has_unknown, longest = None, False, 0
    fields = _FurtherFields()
    for source in sources:
        for table, batch in read_counts(source, settings, provenance.COLUMN):
            notes = batch["note"].unique().to_list() if "note" in batch.columns else []
            for note in notes:
                if note:
                    found = _agreeing(found, Provenance.parse(note, name), name)
            batch = checked_counts(table, batch)
            if isinstance(table, PlainText) and not settings.tabbed_words:
                fields.add(batch["ngram"])
            words = batch["ngram"].str.extract_all(WHITESPACE_TOKEN)
            longest = max(longest, *words.list.len().unique(), 0)
            has_unknown |= bool(words.filter(batch["count"] > 0).list.contains(UNK).any())
            path = folder / f"{len(blocks)}.bin"
            blocks.append(_table_block(table, batch.with_columns(ngram=words), audit, path))
        fields.end_file(source.name)
    fields.end_list(name)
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


@dataclass
class _FurtherFields:
    """Refuses a list in which years, ranks or tags may stand between the words and the count."""

    tabs: set[int] = field(default_factory=set)  # how many the lines have before their last
    example: str = ""
    all_have_a_number: bool | None = None  # of this file's lines with such tabs, if it has any
    mixes_separators: bool = False

    def add(self, ngrams: pl.Series) -> None:
        ngrams = ngrams.str.strip_chars(" \t")
        tabs = ngrams.str.count_matches("\t", literal=True)
        self.tabs.update(tabs.unique())
        tabbed = ngrams.filter(tabs > 0)
        if tabbed.is_empty():
            return
        if self.all_have_a_number is None:
            self.example, self.all_have_a_number = tabbed[0], True
        fields = tabbed.str.split("\t").to_frame("field").with_row_index().explode("field")
        numbered = fields["index"].filter(are_numbers(fields["field"]))
        self.all_have_a_number &= numbered.n_unique() == len(tabbed)
        self.mixes_separators |= tabbed.str.contains(r"[^\t ] +[^\t ]").any()

    def end_file(self, name: str) -> None:
        if self.all_have_a_number or self.mixes_separators:
            raise self._doubt(name)
        self.all_have_a_number = None

    def end_list(self, name: str) -> None:
        # A column of tags is on every line, while n-grams of several orders differ in length.
        if self.example and len(self.tabs) == 1:
            raise self._doubt(name)

    def _doubt(self, name: str) -> InputError:
        return InputError(
            f"{name} has more fields than words<TAB>count, such as tags or Google Books' years: "
            f"{self.example!r:.80} stands before a count. Add a header that calls two of the "
            "columns ngram and count, and an n-gram's rows are summed; or, if all these are "
            "words, pass --tabbed-words"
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
        misplaced = rows[(ids[:, 1:] == bos).any(axis=1) | (ids[:, :-1] == eos).any(axis=1)]
        if len(misplaced):
            problem = "<s> may only begin an n-gram and </s> only end one; count with one of each"
            raise table.fault(batch["line"][int(misplaced[0])], problem)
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
