"""A model folder, opened for reading."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.lm.partitions import Layout
from tallygram.lm.smoothing import METHODS
from tallygram.lm.smoothing.method import Method
from tallygram.lm.tables import VOCAB_FILE
from tallygram.store.folders import Manifest
from tallygram.store.listing import Listing
from tallygram.store.locks import FolderLock
from tallygram.store.models import hold_model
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
        return cls(folder, *hold_model(folder))

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker in another process relies on the lock of the one that sent it.
        return StoredModel, (self.folder, self.manifest, self.listing, None)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.manifest["settings"])

    @property
    def order(self) -> int:
        return int(self.manifest["settings"]["order"])

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.settings["tokenizer"], self.settings["keep_case"])

    @cached_property
    def method(self) -> Method:
        outcomes = self.manifest["ngrams"][0] - 1
        return METHODS[self.settings["smoothing"]](outcomes, self.settings["delta"])

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.manifest["partitions"])

    @cached_property
    def vocabulary(self) -> pl.DataFrame:
        return self.read(VOCAB_FILE, ["id", "word", "count"])

    def partitions_with(self, order: int) -> list[int]:
        return [number for number in range(len(self.layout)) if self.layout.holds(number, order)]

    def read(self, name: str, columns: list[str]) -> pl.DataFrame:
        return pl.read_parquet(self.listing.read(name), columns=columns)
