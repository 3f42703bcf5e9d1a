"""The tokenizers of language models and of corpus work."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.imports import load
from tallygram.text.scripts import INVISIBLE, UNSPACED_CHARACTER, WORD_PART
from tallygram.text.settings import SUBWORDS, TOKENIZERS
from tallygram.text.tokens import Tokens, encode_lists, tokenize_by_chunk

UNK, BOS, EOS = "<unk>", "<s>", "</s>"
SPACE_MARK = "▁"
# Part of the keys of cached work. Raise it when the same text and settings give other tokens.
CUTTING_VERSION = 2

SENTENCE_MARK = "</?s>"
SPECIAL_TOKEN = f"{UNK}|{SENTENCE_MARK}"
_ASCII_SPACE = r"[ \t\n\r\x0B\x0C]"
# These read alike in Python and in Polars. Marks at a line's ends are no part of its text.
OPENING_MARK = f"^{_ASCII_SPACE}*{BOS}{_ASCII_SPACE}*"
OUTER_MARKS = f"{OPENING_MARK}|{_ASCII_SPACE}*{EOS}{_ASCII_SPACE}*$"
WHITESPACE_TOKEN = f"[^{_ASCII_SPACE}]+"
_WHITESPACE_WORD = re.compile(f"[^{_ASCII_SPACE[1:]}+")
# Joiners are part of Persian and Indic spelling.
_WORD_END = rf"[{WORD_PART}\u200C\u200D]*"
_SYMBOL = r"[^\s\u200B](?:\p{M}|\p{Emoji_Modifier}|\u200D\p{Extended_Pictographic})*"


@dataclass(frozen=True)
class Tokenizer(ABC):
    name: str
    keep_case: bool = False
    compiled: bool = field(default=False, compare=False)  # changes only the speed

    @property
    def spec(self) -> dict[str, Any]:
        """What a model stores, and `tokenizer_of` reads."""
        return {"tokenizer": self.name, "keep_case": self.keep_case}

    @property
    def key(self) -> list[Any]:
        """What decides its tokens, for the cache."""
        return [CUTTING_VERSION, self.spec]

    @property
    def marks(self) -> str:
        """A pattern for <s> or </s>, with the space around it."""
        return f"{_ASCII_SPACE}*{SENTENCE_MARK}{_ASCII_SPACE}*"

    def split_at_marks(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A row for each stretch of `text` between sentence marks. Some may be blank."""
        parts = pl.col("text").str.replace_all(self.marks, "\n").str.split("\n")
        return rows.with_columns(parts).explode("text")

    def between_marks(self, text: str) -> pl.Series:
        """As `split_at_marks`, for one text."""
        return self.split_at_marks(pl.DataFrame({"text": [text]}))["text"]

    def sentences_in(self, text: str) -> list[str]:
        """The stretches between marks that have words. A blank text is one sentence."""
        parts = self.between_marks(text)
        return [p for p, words in zip(parts, self.cut_each(parts), strict=True) if words] or [""]

    def hidden_bytes(self, sentences: pl.Series, tokens: Tokens) -> int:
        """Where the tokenizer itself wrote <unk>, the text's bytes less those of <unk>."""
        return 0

    def encode(self, sentences: pl.Series) -> tuple[Tokens, int]:
        """The tokens without sentence marks, and how many marks call for `split_at_marks`."""
        return _without_markers(tokenize_by_chunk(sentences, self.cut, self.compiled))

    def encode_documents(self, texts: pl.Series) -> Tokens:
        """Each text as one run of tokens. Chunks that span a line's end would seldom repeat."""
        return self.encode(texts.str.replace_all("\n", " ", literal=True))[0]

    def decode(self, tokens: Sequence[str], prompt: str = "") -> str:
        """The text of these tokens, after any `prompt`."""
        separator = " " if tokens and prompt and not prompt.endswith(" ") else ""
        return prompt + separator + " ".join(tokens)

    def chunks(self, text: str) -> list[str]:
        """A text's chunks, which give the same tokens alone as in it."""
        return text.split(" ")

    def cut_each(self, texts: pl.Series) -> list[list[str]]:
        """Each text's tokens as a list, which is quicker for a few short texts."""
        return [[w for w in words if w not in (BOS, EOS)] for words in self.cut(texts).to_list()]

    def cut_chunk(self, chunk: str) -> list[str]:
        """One chunk's tokens. A subclass may spare the call to Polars, which is slow."""
        return self.cut_each(pl.Series([chunk]))[0]

    def never_gives(self, words: pl.Series) -> pl.Series:
        given = pl.concat([self.encode(words)[0].words, pl.Series([UNK, BOS, EOS])])
        return words.filter(~words.is_in(given.implode()))

    def misfit_warnings(self, words: pl.Series, owner: str) -> list[str]:
        """Warn of words in a foreign vocabulary that a tokenizer with fixed pieces lacks."""
        return []

    @abstractmethod
    def cut(self, chunks: pl.Series) -> pl.Series:
        """A list of tokens for each."""


def tokenizer_of(spec: Mapping[str, Any]) -> Tokenizer:
    """The tokenizer that a stored model's settings name, or a command's `vars`."""
    from_file = spec["tokenizer"].startswith(SUBWORDS)
    entry = "text.subwords:SubwordTokenizer" if from_file else TOKENIZERS[spec["tokenizer"]]
    kind: type[Tokenizer] = load(entry)
    # The others never change case, so for them the setting must not make a difference.
    return kind(spec["tokenizer"], spec["keep_case"] and issubclass(kind, UnicodeTokenizer))


class UnicodeTokenizer(Tokenizer):
    token = f"{SPECIAL_TOKEN}|{UNSPACED_CHARACTER}|{WORD_PART}{_WORD_END}|{_SYMBOL}"
    normalizes = True

    @property
    def marks(self) -> str:
        return super().marks if self.keep_case else f"(?i){super().marks}"

    def cut(self, chunks: pl.Series) -> pl.Series:
        cased = chunks if self.keep_case else chunks.str.to_lowercase()
        return self.normalized(cased).str.extract_all(self.token)

    def normalized(self, chunks: pl.Series) -> pl.Series:
        if not self.normalizes:
            return chunks
        return chunks.str.replace_all(INVISIBLE, "").str.normalize("NFC")

    def cut_chunk(self, chunk: str) -> list[str]:
        # Polars and Python may know different versions of Unicode, but agree on old characters.
        is_old = chunk.isascii() or "Cn" not in map(unicodedata.ucd_3_2_0.category, chunk)
        if not (is_old and chunk.isprintable()):
            return super().cut_chunk(chunk)
        cased = chunk if self.keep_case else chunk.lower()
        cased = unicodedata.normalize("NFC", cased) if self.normalizes else cased
        return [word for word in _in_python(self.token).findall(cased) if word not in (BOS, EOS)]


class WordTokenizer(UnicodeTokenizer):
    # A mark after a symbol belongs to that, and begins no word.
    token = rf"{UNSPACED_CHARACTER}|[{WORD_PART}--\p{{M}}]{_WORD_END}"


class SpeechTokenizer(UnicodeTokenizer):
    """Words as a recogniser's lexicon has them. At a word's edge, an apostrophe may be a quote."""

    token = (
        f"{SPECIAL_TOKEN}|{UNSPACED_CHARACTER}"
        rf"|[{WORD_PART}--\p{{M}}]{_WORD_END}(?:'{WORD_PART}{_WORD_END})*"
    )

    def normalized(self, chunks: pl.Series) -> pl.Series:
        return super().normalized(chunks).str.replace_all("’", "'", literal=True)

    def cut_chunk(self, chunk: str) -> list[str]:
        return super().cut_chunk(chunk.replace("’", "'"))


class ScikitLearnTokenizer(UnicodeTokenizer):
    # CountVectorizer's \b\w\w+\b, with what Python means by \w.
    token = r"[\p{L}\p{N}_]{2,}"
    normalizes = False


class WhitespaceTokenizer(Tokenizer):
    @property
    def marks(self) -> str:
        # A mark that touches a word is part of it.
        return f"(?:^|{_ASCII_SPACE})(?:{SENTENCE_MARK}(?:{_ASCII_SPACE}+|$))+"

    def cut(self, chunks: pl.Series) -> pl.Series:
        return chunks.str.extract_all(WHITESPACE_TOKEN)

    def cut_chunk(self, chunk: str) -> list[str]:
        return [word for word in _WHITESPACE_WORD.findall(chunk) if word not in (BOS, EOS)]


class CharacterTokenizer(Tokenizer):
    def encode(self, sentences: pl.Series) -> tuple[Tokens, int]:
        return _without_markers(encode_lists(self.cut(sentences)))

    def decode(self, tokens: Sequence[str], prompt: str = "") -> str:
        return prompt + "".join(tokens).replace(SPACE_MARK, " ")

    def chunks(self, text: str) -> list[str]:
        return [text]

    def cut(self, chunks: pl.Series) -> pl.Series:
        bare = chunks.str.replace_all(OUTER_MARKS, "").str.replace(f"^{_ASCII_SPACE}+$", "")
        return bare.str.replace_all(_ASCII_SPACE, SPACE_MARK).str.extract_all(f"{SPECIAL_TOKEN}|.")


@cache
def _in_python(pattern: str) -> Any:
    import regex

    return regex.compile(re.sub(r"\\x\{(\w{4})\}", r"\\u\1", pattern), regex.VERSION1)


def _without_markers(tokens: Tokens) -> tuple[Tokens, int]:
    is_bos, is_eos = (tokens.words == BOS).to_numpy(), (tokens.words == EOS).to_numpy()
    if not (is_bos.any() or is_eos.any()):
        return tokens, 0
    lengths = tokens.lengths[tokens.lengths > 0]
    ends = np.cumsum(lengths)
    at_ends = is_bos[tokens.ids[ends - lengths]].sum() + is_eos[tokens.ids[ends - 1]].sum()
    is_marker = (is_bos | is_eos)[tokens.ids]
    return tokens.keep(~is_marker), int(is_marker.sum() - at_ends)
