"""A tokenizer from a file, which cuts words into pieces.

The library gives ids, and each id has one spelling, which serves as a model's word. So nothing
that stores or exports words needs to know of pieces.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, groupby

import numpy as np
import polars as pl

from tallygram.errors import InputError, some_of
from tallygram.settings.registry import SUBWORDS
from tallygram.text.subword_codecs import Codec, codec_of
from tallygram.text.tokenizers import BOS, EOS, UNK, Tokenizer
from tallygram.text.tokens import Tokens

# What ARPA cannot carry, the start of a sentence mark or of <unk>, and the start of an escape.
_ESCAPED = re.compile(r"[\0\s]|\A<(?=(?:/?s|unk|UNK)>\Z)|<(?=U\+)", re.ASCII)
# As for every tokenizer, sentence marks at a line's ends are no part of its text.
_MARKS = re.compile(r"\A\s*<s>\s*|\s*</s>\s*\Z", re.ASCII)
# The libraries treat a text's start specially, so the middle of a text is put after this word.
_LEAD = "a"
# The libraries take hundreds of bytes for each token.
_TEXTS_AT_ONCE = 1000


@dataclass(frozen=True)
class SubwordTokenizer(Tokenizer):
    """Its name has the file's hash, and so tells files apart in signatures and cache keys."""

    # Empty where only the name is known, as in an exported table.
    content: bytes = field(default=b"", compare=False, repr=False)

    @classmethod
    def of_file(cls, content: bytes) -> "SubwordTokenizer":
        """Raises whatever its library does, if this is no tokenizer."""
        tokenizer = cls(SUBWORDS + hashlib.sha256(content).hexdigest()[:16], content=content)
        _loaded(tokenizer)
        return tokenizer

    def encode(self, sentences: pl.Series) -> tuple[Tokens, int]:
        ids = [np.empty(0, np.int64)]
        lengths: list[int] = []
        for start in range(0, len(sentences), _TEXTS_AT_ONCE):
            lists = self._ids(sentences[start : start + _TEXTS_AT_ONCE].to_list())
            ids.append(np.fromiter(chain.from_iterable(lists), np.int64))
            lengths += map(len, lists)
        used, places = np.unique(np.concatenate(ids), return_inverse=True)
        words = pl.Series("word", self._spelled(used.tolist()), pl.String)
        return Tokens(words, places.astype(np.uint32), np.array(lengths, np.int64)), _inner_marks(
            sentences
        )

    def hidden_bytes(self, sentences: pl.Series, tokens: Tokens) -> int:
        unknown = np.flatnonzero((tokens.words == UNK).to_numpy()[tokens.ids])
        rows = np.unique(np.cumsum(tokens.lengths).searchsorted(unknown, "right"))
        codec = _loaded(self).codec
        return sum(
            len(source.encode()) - len(UNK)
            for text in map(unmarked, sentences.gather(rows))
            for id, source in zip(codec.encode([text])[0], codec.sources(text), strict=True)
            if id == codec.unknown_id
        )

    def chunks(self, text: str) -> list[str]:
        return [text]

    def cut(self, chunks: pl.Series) -> pl.Series:
        return pl.Series([*map(self._spelled, self._ids(chunks.to_list()))], dtype=pl.List(str))

    def cut_continuation(self, text: str) -> list[str] | None:
        """The pieces of a text that follows a word, or None if it would merge with that word."""
        lead, whole = self._ids([_LEAD, _LEAD + text])
        return self._spelled(whole[len(lead) :]) if whole[: len(lead)] == lead else None

    def decode(self, tokens: Sequence[str], prompt: str = "") -> str:
        added = self.continuation(tokens)
        if unmarked(prompt).strip():
            return prompt.rstrip(" ") + added
        return added.removeprefix(" ")

    def continuation(self, tokens: Sequence[str]) -> str:
        """The text that these pieces add to a word: with a space first, if they begin another."""
        loaded = _loaded(self)
        ids, decode, lead = loaded.ids, loaded.codec.decode, loaded.lead
        return "".join(
            decode([*lead, *(ids[piece] for piece in run)])[len(decode(lead)) :]
            if known
            else "".join(run)
            for known, run in groupby(tokens, lambda token: token in ids and token != UNK)
        )

    @property
    def spaces_first_word(self) -> bool:
        """Whether a text's first word has the pieces that it would have after a space."""
        return self.continuation(self._spelled(_loaded(self).lead)).startswith(" ")

    def never_gives(self, words: pl.Series) -> pl.Series:
        return words.filter(~words.is_in([*_loaded(self).ids, UNK, BOS, EOS]))

    def misfit_warnings(self, words: pl.Series, owner: str) -> list[str]:
        odd = self.never_gives(words).sort()
        fact = (
            f"{len(odd):,} of the {len(words):,} words of {owner} are no pieces of "
            f"--tokenizer-file: {some_of(odd.to_list())}; give the file that cut its text"
        )
        # SentencePiece writes an unknown piece as its own text, so those are no sign of a mix-up.
        spellable = odd.filter(~self.cut(odd).list.contains(UNK))
        if len(spellable) > len(words) / 20 or len(odd) > len(words) / 2:
            raise InputError(fact)
        return [fact] if len(odd) else []

    def _ids(self, texts: list[str]) -> list[list[int]]:
        encode = _loaded(self).codec.encode
        try:
            # A line of spaces is blank, as for every tokenizer.
            return encode([text if text.strip() else "" for text in map(unmarked, texts)])
        except Exception as error:  # the tokenizers library raises nothing narrower
            raise InputError(
                f"the tokenizer's file cannot cut this text ({error}); "
                "use one that has a piece for unknown characters"
            ) from None

    def _spelled(self, ids: list[int]) -> list[str]:
        spellings = _loaded(self).spellings
        return [spellings[id] for id in ids]


def _inner_marks(sentences: pl.Series) -> int:
    marked = sentences.filter(sentences.str.contains("s>", literal=True))
    return sum(bare.count(BOS) + bare.count(EOS) for bare in map(unmarked, marked))


def unmarked(text: str) -> str:
    return _MARKS.sub("", text) if "s>" in text else text


@dataclass(frozen=True)
class _Loaded:
    codec: Codec
    spellings: dict[int, str]
    ids: dict[str, int]
    lead: list[int]


# Kept outside the tokenizer, which is pickled for other processes.
@lru_cache(4)
def _loaded(tokenizer: SubwordTokenizer) -> _Loaded:
    codec = codec_of(tokenizer.content)
    spellings = {
        id: UNK if id == codec.unknown_id else _ESCAPED.sub(_code_point, piece) or "<U+>"
        for id, piece in codec.pieces.items()
    }
    ids = {spelling: id for id, spelling in spellings.items()}
    return _Loaded(codec, spellings, ids, codec.encode([_LEAD])[0])


def _code_point(character: re.Match[str]) -> str:
    return f"<U+{ord(character[0]):04X}>"
