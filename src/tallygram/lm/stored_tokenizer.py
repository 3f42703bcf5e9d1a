"""A tokenizer's file among a model's tables, as the one cell of a table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.lm.model_tables import write_file
from tallygram.store.listing import FileEntries, Listing
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import Tokenizer, tokenizer_of

_FILE = "tokenizer.parquet"


def write_tokenizer(tokenizer: Tokenizer, tables: Path) -> FileEntries:
    if not isinstance(tokenizer, SubwordTokenizer):
        return {}
    return write_file(tables, _FILE, pl.DataFrame({"content": [tokenizer.content]}).to_arrow())


def stored_tokenizer(settings: dict[str, Any], listing: Listing) -> Tokenizer:
    tokenizer = tokenizer_of(settings)
    if not isinstance(tokenizer, SubwordTokenizer):
        return tokenizer
    name = _FILE if _FILE in listing.entries else f"0/{_FILE}"  # a mixture's parts have it
    content = pl.read_parquet(listing.read(name)).item()
    return replace(tokenizer, content=content, spells_unknown=True)
