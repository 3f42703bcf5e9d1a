"""The tokens by which near duplicates are compared."""

from dataclasses import dataclass

import polars as pl

from tallygram.text.tokenizers import UnicodeTokenizer

# What an editor may change in prose without changing what it says, and what is left of each.
_PROSE_MARKS = (
    (r"""['"\p{Pi}\p{Pf}„‚「」『』…—–¿¡[\p{Terminal_Punctuation}--\p{ASCII}]]""", " "),
    (r"([\p{L}\p{M}])-+(\p{L})", "${1} ${2}"),
    (r"([\p{L}\p{M}])[.,;:!?]+\s*$", "${1}"),
    (r"[.,]+\s*$", ""),
)


@dataclass(frozen=True)
class SymbolTokenizer(UnicodeTokenizer):
    """Words and symbols, so that C++ is not C#, but without the punctuation of prose."""

    name: str = "words and symbols"

    def normalized(self, chunks: pl.Series) -> pl.Series:
        chunks = super().normalized(chunks)
        for pattern, rest in _PROSE_MARKS:
            chunks = chunks.str.replace_all(pattern, rest)
        return chunks
