"""The tokenizer of a stored folder, which holds any subword file as a table of one cell."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from tallygram.store.listing import Listing
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import Tokenizer, tokenizer_of

TOKENIZER_FILE = "tokenizer.parquet"


def stored_tokenizer(settings: Mapping[str, Any], listing: Listing) -> Tokenizer:
    tokenizer = tokenizer_of(settings)
    if not isinstance(tokenizer, SubwordTokenizer):
        return tokenizer
    # A mixture's parts have the file.
    name = TOKENIZER_FILE if TOKENIZER_FILE in listing.entries else f"0/{TOKENIZER_FILE}"
    return replace(tokenizer, content=pl.read_parquet(listing.read(name)).item())
