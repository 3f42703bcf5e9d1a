"""A model folder, opened for reading."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tallygram.command.errors import InputError
from tallygram.lm.arpa.foreign import refuse_file_as_model
from tallygram.lm.counting.partitions import Layout
from tallygram.lm.model_tables import VOCAB_FILE, ngrams_file, word_columns, write_file
from tallygram.lm.smoothing import METHODS
from tallygram.lm.smoothing.method import Method
from tallygram.lm.vocabulary import Ids
from tallygram.store.folders import Manifest
from tallygram.store.listing import FileEntries, Listing
from tallygram.store.locks import FolderLock
from tallygram.store.stored_tokenizer import TOKENIZER_FILE, stored_tokenizer
from tallygram.store.table_sets import hold_tables
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    manifest: Manifest
    listing: Listing
    # While it is held, training into the same folder leaves these tables in place.
    lock: FolderLock | None

    @classmethod
    def open(cls, folder: Path) -> "StoredModel":
        refuse_file_as_model(folder)
        return cls(folder, *hold_tables(folder, "model"))

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker in another process relies on the lock of the one that sent it.
        return StoredModel, (self.folder, self.manifest, self.listing, None)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.manifest["settings"])

    @property
    def order(self) -> int:
        return int(self.manifest["settings"]["order"])

    @property
    def has_counts(self) -> bool:
        return bool(self.manifest["counts"] != "absent")

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = stored_tokenizer(self.settings, self.listing)
        if isinstance(tokenizer, SubwordTokenizer):
            return replace(tokenizer, spells_unknown=True)
        return tokenizer

    @cached_property
    def method(self) -> Method:
        # A mixture may give a part more words than its stated size has room for.
        outcomes = max(self.manifest["ngrams"][0] - 1, self.settings.get("vocab_size", 0) + 1)
        return METHODS[self.settings["smoothing"]](outcomes, self.settings["delta"])

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.manifest["partitions"])

    @cached_property
    def vocabulary(self) -> pl.DataFrame:
        return self.read(VOCAB_FILE, ["id", "word", "count"])

    @cached_property
    def unigrams(self) -> NDArray[np.floating[Any]]:
        """Each word's probability, in the precision of all the model's values."""
        return self.read(ngrams_file(1, 0), ["prob"])["prob"].to_numpy()

    @cached_property
    def spellings(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """All words' bytes in a row with eight to spare, and where each begins."""
        words = self.vocabulary["word"]
        bounds = np.cumsum(np.append(0, words.str.len_bytes().to_numpy()), dtype=np.int64)
        return np.frombuffer(words.str.join("").cast(pl.Binary).item() + bytes(8), np.uint8), bounds

    def require_sentence_marks(self) -> None:
        if not self.manifest.get("sentence_marks", True):
            raise InputError(
                f"{self.folder} came from counts without <s> and </s>, so it gives a "
                "sentence no probability; use it with `predict` or `sql`, or train on text"
            )

    def partitions_with(self, order: int) -> list[int]:
        return [number for number in range(len(self.layout)) if self.layout.holds(number, order)]

    def cut_to(self, order: int) -> "StoredModel":
        """Its lower orders alone, which are a backoff model too."""
        settings = self.settings | {"order": order}
        return replace(self, manifest=self.manifest | {"settings": settings})

    def with_files(self, files: FileEntries) -> "StoredModel":
        """For a model in the making, once these files are written."""
        return replace(self, listing=Listing(self.listing.folder, self.listing.entries | files))

    def ngrams(self, order: int, partition: int) -> tuple[Ids, NDArray[Any], Ids]:
        """Their words' ids, their probabilities, and their contexts' rows."""
        words = word_columns(order)
        rows = self.read(ngrams_file(order, partition), [*words, "prob", "context"])
        ids = np.stack([rows[name].to_numpy() for name in words], axis=1)
        return ids, rows["prob"].to_numpy(), rows["context"].to_numpy()

    def read(self, name: str, columns: list[str]) -> pl.DataFrame:
        # Arrow's reader takes half the time of Polars' on these files.
        file = pq.ParquetFile(pa.BufferReader(self.listing.read(name)))
        return pl.DataFrame(file.read(columns, use_threads=False))


def write_tokenizer(tokenizer: Tokenizer, tables: Path) -> FileEntries:
    if not isinstance(tokenizer, SubwordTokenizer):
        return {}
    return write_file(
        tables, TOKENIZER_FILE, pl.DataFrame({"content": [tokenizer.content]}).to_arrow()
    )
