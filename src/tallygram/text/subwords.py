"""A tokenizer from a file, which cuts words into pieces.

The library gives ids, and each id has one spelling, which serves as a model's word. So nothing
that stores or exports words needs to know of pieces.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.errors import InputError, some_of
from tallygram.text.settings import SUBWORDS
from tallygram.text.subword_codecs import Codec, codec_of
from tallygram.text.tokenizers import BOS, EOS, OUTER_MARKS, UNK, Tokenizer
from tallygram.text.tokens import Tokens, encode

# What ARPA cannot carry, the start of a sentence mark or of <unk>, and the start of an escape.
_ESCAPED = re.compile(r"[\0\s]|\A<(?=(?:/?s|unk|UNK)>\Z)|<(?=U\+)", re.ASCII)
_MARKS = re.compile(OUTER_MARKS)
# The libraries treat a text's start specially, so the middle of a text is put after this word.
_LEAD = "a"
# The libraries take hundreds of bytes for each token.
_TEXTS_AT_ONCE = 1000


@dataclass(frozen=True)
class SubwordTokenizer(Tokenizer):
    """Cuts text into pieces. Its name holds the file's hash, for signatures and cache keys."""

    # Empty where only the name is known, as in an exported table.
    content: bytes = field(default=b"", compare=False, repr=False)
    # In training, an unknown piece is <unk>. A stored model seeks it under the library's own
    # spelling, which is a word of a model that another tool made from the library's output.
    spells_unknown: bool = field(default=False, compare=False)

    @property
    def key(self) -> list[Any]:
        return [*super().key, self.spells_unknown]

    @classmethod
    def of_file(cls, content: bytes) -> "SubwordTokenizer":
        """Load a tokenizer's file, or raise whatever its library does."""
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
        tokens = Tokens(words, places.astype(np.uint32), np.array(lengths, np.int64))
        if UNK in words and self._keeps_unknown_text:
            texts = pl.Series(map(_escaped, self._unknown_texts(sentences, tokens)))
            spelled = encode(texts, np.array([len(texts)]))
            tokens.ids[_is_unknown(tokens)] = len(words) + spelled.ids
            tokens = replace(tokens, words=pl.concat([words, spelled.words]))
        return tokens, _inner_marks(sentences)

    def hidden_bytes(self, sentences: pl.Series, tokens: Tokens) -> int:
        return sum(len(text.encode()) - len(UNK) for text in self._unknown_texts(sentences, tokens))

    def _unknown_texts(self, sentences: pl.Series, tokens: Tokens) -> list[str]:
        """What each <unk> among the sentences' tokens stands for."""
        unknown = np.flatnonzero(_is_unknown(tokens))
        rows = np.unique(np.cumsum(tokens.lengths).searchsorted(unknown, "right"))
        codec = _loaded(self).codec
        return [
            source
            for text in map(unmarked, sentences.gather(rows))
            for id, source in zip(codec.encode([text])[0], codec.sources(text), strict=True)
            if id == codec.unknown_id
        ]

    def chunks(self, text: str) -> list[str]:
        return [text]

    def cut(self, chunks: pl.Series) -> pl.Series:
        return pl.Series(self._pieces(chunks.to_list()), dtype=pl.List(str))

    def cut_continuation(self, text: str) -> list[str] | None:
        """The pieces of a text that follows a word, or None if it would merge with that word."""
        lead, whole = self._pieces([_LEAD, _LEAD + text])
        return whole[len(lead) :] if whole[: len(lead)] == lead else None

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
        codec, odd = _loaded(self).codec, self.never_gives(words).sort()
        if codec.unknown_id is not None and codec.pieces[codec.unknown_id] in odd:
            raise InputError(
                f"{owner} has the unknown piece {codec.pieces[codec.unknown_id]} as a word apart "
                "from <unk>; write it as <unk> before counting, or give --tokenizer whitespace "
                "and score text that is cut into pieces already"
            )
        spellable = odd.filter(~replace(self, spells_unknown=False).cut(odd).list.contains(UNK))
        is_another_file = len(spellable) > len(words) / 20 or len(odd) > len(words) / 2
        if not is_another_file:
            given = replace(self, spells_unknown=True).cut(odd).explode(empty_as_null=False)
            odd = odd.filter(~odd.is_in(given.implode()))
        fact = (
            f"{len(odd):,} of the {len(words):,} words of {owner} are no pieces of "
            f"--tokenizer-file: {some_of(odd.to_list())}"
        )
        if is_another_file:
            raise InputError(f"{fact}; give the file that cut its text")
        return [f"{fact}; no text will use them"] if len(odd) else []

    @property
    def _keeps_unknown_text(self) -> bool:
        return self.spells_unknown and _loaded(self).codec.spells_unknown

    def _pieces(self, texts: list[str]) -> list[list[str]]:
        lists = [self._spelled(ids) for ids in self._ids(texts)]
        if not self._keeps_unknown_text:
            return lists
        sources = _loaded(self).codec.sources
        return [
            [*map(_escaped, sources(unmarked(text)))] if UNK in pieces else pieces
            for text, pieces in zip(texts, lists, strict=True)
        ]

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
        id: UNK if id == codec.unknown_id else _escaped(piece) for id, piece in codec.pieces.items()
    }
    ids = {spelling: id for id, spelling in spellings.items()}
    return _Loaded(codec, spellings, ids, codec.encode([_LEAD])[0])


def _is_unknown(tokens: Tokens) -> NDArray[np.bool_]:
    return np.asarray((tokens.words == UNK).to_numpy()[tokens.ids])


def _escaped(piece: str) -> str:
    return _ESCAPED.sub(_code_point, piece) or "<U+>"


def _code_point(character: re.Match[str]) -> str:
    return f"<U+{ord(character[0]):04X}>"
