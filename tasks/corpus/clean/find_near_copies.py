"""Near duplicates: sign each document, and sort each band into buckets, whose members are verified.

A *candidate* is a document that shares a bucket with another, and is no copy of an earlier one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from tallygram.corpus.minhash import NO_KEY, band_keys, banding, shingle_sets
from tallygram.store.arrays import Array, load_array, save_arrays
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean.find_copies import hash_texts
from tallygram.tasks.corpus.clean.pieces import Block
from tallygram.text.parts import PART_BREAK, split_parts
from tallygram.text.tokenizers import Tokenizer

_PART_MARK = xxhash.xxh3_64_intdigest(PART_BREAK.encode())
_KEYS_AT_ONCE = 5_000_000
# All pairs of a bucket may be compared, so a larger one is *crowded*, and is searched another way.
_MOST_IN_A_BUCKET = 32


@dataclass(frozen=True)
class NearSearch:
    threshold: float
    order: int
    blocks: Sequence[Block]
    folder: Path

    @property
    def documents(self) -> int:
        return self.blocks[-1].documents_before + self.blocks[-1].size

    @property
    def bands(self) -> int:
        return banding(self.threshold)[0]

    @property
    def parts(self) -> int:
        """The parts into which a band's keys are cut, so that one can be sorted in memory."""
        return self.documents // _KEYS_AT_ONCE + 1

    @property
    def candidates_file(self) -> Path:
        return self.folder / "candidates.bin"

    def buckets_file(self, band: int, part: int) -> Path:
        return self.folder / f"buckets-{band}-{part}.bin"


def sign_documents(
    tokenizer: Tokenizer, order: int, threshold: float, batch: pl.DataFrame
) -> pl.DataFrame:
    keys = band_keys(*_compared_words(tokenizer, batch), order, threshold)
    return hash_texts(batch).with_columns(**{f"band_{n}": own for n, own in enumerate(keys)})


def _compared_words(tokenizer: Tokenizer, batch: pl.DataFrame) -> tuple[Array, Array]:
    """As `_hashed_words`, with a mark between the parts of a joined text.

    Its words depend on its framing, so chats with different system prompts or images share none.
    """
    if "framing" not in batch:
        return _hashed_words(tokenizer, batch["text"])
    parts, owners = split_parts(batch["text"])
    words, lengths = _hashed_words(tokenizer, parts)
    owners, lengths = owners[lengths > 0], lengths[lengths > 0]
    continues = np.diff(owners, prepend=-1) == 0
    words = np.insert(words, (lengths.cumsum() - lengths)[continues], _PART_MARK)
    lengths = np.bincount(owners, lengths + continues, batch.height).astype(np.int64)
    return words ^ np.repeat(batch["framing"].to_numpy(), lengths), lengths


def _hashed_words(tokenizer: Tokenizer, texts: pl.Series) -> tuple[Array, Array]:
    """A hash for each word of the texts, and each text's length."""
    tokens = tokenizer.encode_documents(texts)
    spellings = tokens.words.cast(pl.Binary).to_list()
    words = np.fromiter(map(xxhash.xxh3_64_intdigest, spellings), np.uint64, len(spellings))
    return words[tokens.ids], tokens.lengths


def mark_copies(search: NearSearch, copies: Path) -> None:
    is_first = np.ones(search.documents, bool)
    for batch in scan_parquet(copies).select("document").collect_batches():
        is_first[batch["document"].to_numpy() - 1] = False
    save_arrays(search.folder / "firsts.bin", [is_first])


def list_keys(search: NearSearch, block: Block) -> None:
    """Copy a block's keys to where one band's can be loaded quickly, as from Parquet it cannot."""
    bands = block.annotated(*(f"band_{band}" for band in range(search.bands)))
    save_arrays(block.file_in(search.folder / "keys"), [keys.to_numpy() for keys in bands])


def sort_band(search: NearSearch, work: tuple[int, int]) -> None:
    """Save the members of buckets of a few, the first of each one's, and those of crowded ones."""
    band, part = work
    bits = np.uint64(search.documents.bit_length())
    is_first, some = load_array(search.folder / "firsts.bin", 0), []
    for block in search.blocks:
        keys = load_array(block.file_in(search.folder / "keys"), band)
        start = block.documents_before
        wanted = is_first[start : start + block.size] & (keys != NO_KEY)
        if search.parts > 1:
            wanted &= keys.astype(np.uint32) % np.uint32(search.parts) == part
        # A document's number takes the place of its key's last bits, so one sort orders both.
        places = np.flatnonzero(wanted)
        some.append(keys[places] >> bits << bits | (places + start).astype(np.uint64))
    packed = np.concatenate(some)
    some.clear()
    packed.sort()
    continues = np.append(False, packed[1:] ^ packed[:-1] < np.uint64(1) << bits)[: len(packed)]
    shared = continues | np.roll(continues, -1)
    members = (packed[shared] & (np.uint64(1) << bits) - np.uint64(1)).astype(np.int64)
    opens = ~continues[shared]
    buckets = opens.cumsum() - 1
    firsts, crowded = members[opens][buckets], np.bincount(buckets)[buckets] > _MOST_IN_A_BUCKET
    found = [members[~crowded], firsts[~crowded], members[crowded]]
    save_arrays(search.buckets_file(band, part), found)


def list_candidates(search: NearSearch) -> dict[Block, pl.Series]:
    """Save the candidates, and which are crowded. Returns their lines, for blocks that have any."""
    is_candidate, is_crowded = np.zeros((2, search.documents), bool)
    for band, part in np.ndindex(search.bands, search.parts):
        is_candidate[load_array(search.buckets_file(band, part), 0)] = True
        is_crowded[load_array(search.buckets_file(band, part), 2)] = True
    is_candidate |= is_crowded
    by_block = np.split(is_candidate, [block.documents_before for block in search.blocks[1:]])
    found = [(block, own) for block, own in zip(search.blocks, by_block, strict=True) if own.any()]
    save_arrays(search.candidates_file, [np.flatnonzero(is_candidate), is_crowded[is_candidate]])
    return {block: block.annotated("line")["line"].filter(own) for block, own in found}


def save_shingles(tokenizer: Tokenizer, order: int, batch: pl.DataFrame, file: Path) -> None:
    save_arrays(file, shingle_sets(*_compared_words(tokenizer, batch), order))
