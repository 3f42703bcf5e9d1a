"""The tokenizers of language models and of corpus work."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.text.scripts import UNSPACED_CHARACTER, WORD_PART
from tallygram.text.tokens import Tokens, encode_lists, tokenize_by_chunk

UNK, BOS, EOS = "<unk>", "<s>", "</s>"
SPACE_MARK = "▁"

_SPECIAL = "<unk>|</?s>"
_ASCII_SPACE = r"[ \t\n\r\x0B\x0C]"
WHITESPACE_TOKEN = f"[^{_ASCII_SPACE}]+"
# Soft hyphens, direction marks and the like change how a word is shown, not which word it is.
_INVISIBLE = r"[\u00AD\u061C\u200E\u200F\u202A-\u202E\u2060\u2066-\u2069\uFEFF]"
# Joiners are part of Persian and Indic spelling.
_WORD_END = rf"[{WORD_PART}\u200C\u200D]*"
_SYMBOL = r"[^\s\u200B](?:\p{M}|\p{Emoji_Modifier}|\u200D\p{Extended_Pictographic})*"
_TOKEN = {
    "unicode": f"{_SPECIAL}|{UNSPACED_CHARACTER}|{WORD_PART}{_WORD_END}|{_SYMBOL}",
    # A mark after a symbol belongs to that, and begins no word.
    "words": rf"{UNSPACED_CHARACTER}|[{WORD_PART}--\p{{M}}]{_WORD_END}",
    # CountVectorizer's \b\w\w+\b, with what Python means by \w.
    "scikit-learn": r"[\p{L}\p{N}_]{2,}",
}


@dataclass(frozen=True)
class Tokenizer:
    name: str
    keep_case: bool = False

    def __post_init__(self) -> None:
        # The others never change case, so for them the setting must not make a difference.
        object.__setattr__(self, "keep_case", self.keep_case and self.name in _TOKEN)

    def __call__(self, sentences: pl.Series) -> tuple[Tokens, int]:
        """The tokens without sentence markers, and how many markers stood inside a sentence."""
        if self.name == "char":
            return _without_markers(encode_lists(_characters(sentences)))
        return _without_markers(tokenize_by_chunk(sentences, self._cut))

    def cut_each(self, texts: pl.Series) -> list[list[str]]:
        """The same tokens as lists, which is quicker for a few short texts."""
        lists = _characters(texts) if self.name == "char" else self._cut(texts)
        return [[word for word in words if word not in (BOS, EOS)] for words in lists.to_list()]

    def _cut(self, chunks: pl.Series) -> pl.Series:
        if self.name == "whitespace":
            return chunks.str.extract_all(WHITESPACE_TOKEN)
        if not self.keep_case:
            chunks = chunks.str.to_lowercase()
        if self.name != "scikit-learn":
            chunks = chunks.str.replace_all(_INVISIBLE, "").str.normalize("NFC")
        return chunks.str.extract_all(_TOKEN[self.name])


def _characters(sentences: pl.Series) -> pl.Series:
    padding = rf"^{_ASCII_SPACE}*<s>{_ASCII_SPACE}*|{_ASCII_SPACE}*</s>{_ASCII_SPACE}*$"
    bare = sentences.str.replace_all(padding, "").str.replace(f"^{_ASCII_SPACE}+$", "")
    return bare.str.replace_all(_ASCII_SPACE, SPACE_MARK).str.extract_all(f"{_SPECIAL}|.")


def _without_markers(tokens: Tokens) -> tuple[Tokens, int]:
    is_bos, is_eos = (tokens.words == BOS).to_numpy(), (tokens.words == EOS).to_numpy()
    if not (is_bos.any() or is_eos.any()):
        return tokens, 0
    lengths = tokens.lengths[tokens.lengths > 0]
    ends = np.cumsum(lengths)
    at_ends = is_bos[tokens.ids[ends - lengths]].sum() + is_eos[tokens.ids[ends - 1]].sum()
    is_marker = (is_bos | is_eos)[tokens.ids]
    return tokens.keep(~is_marker), int(is_marker.sum() - at_ends)
