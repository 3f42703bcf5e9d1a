"""Between text and a model's word ids."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.shards import Sentences, split_lines, tokenize_sentences
from tallygram.lm.counting.levels import Mask
from tallygram.lm.predicting.blanks import Around
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.vocabulary import BOS_ID, UNK_ID, Ids, ids_of, packed_ids
from tallygram.text.subwords import SubwordTokenizer, unmarked
from tallygram.text.tokenizers import Tokenizer
from tallygram.text.tokens import Tokens

_KEPT_CHUNKS = 500_000
_BROKEN = "\N{REPLACEMENT CHARACTER}"
# A larger vocabulary is searched each time, since a dict of it would take gigabytes.
_MOST_INDEXED_WORDS = 2_000_000


_AroundAny = tuple[list[int], list[int], Mask]


class _PackedChunks(dict[str, bytes]):
    """The ids of the chunks met lately. Only a new chunk runs any Python."""

    def __init__(self, tokenizer: Tokenizer, index: dict[str, int]) -> None:
        self._tokenizer, self._index = tokenizer, index

    def __missing__(self, chunk: str) -> bytes:
        if len(self) >= _KEPT_CHUNKS:
            self.clear()
        ids = [self._index.get(word, UNK_ID) for word in self._tokenizer.cut_chunk(chunk)]
        packed = self[chunk] = packed_ids(ids)
        return packed


class Speller:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def ids(self, text: str) -> list[int]:
        """The ids of one text's words."""
        if self._ensemble.vocabulary.height > _MOST_INDEXED_WORDS:
            return self.token_ids(self._ensemble.tokenizer.cut_each(pl.Series([text]))[0])
        return array("i", self.packed(text)).tolist()

    @cached_property
    def packed(self) -> Callable[[str], bytes]:
        """From a text to its `packed_ids`. A closure, since each microsecond shows here."""
        tokenizer = self._ensemble.tokenizer
        chunks, spell = tokenizer.chunks, _PackedChunks(tokenizer, self._index).__getitem__
        return lambda text: b"".join(map(spell, chunks(text)))

    def history(self, text: str, no_bos: bool) -> list[int]:
        """The ids of a context. A sentence mark inside it begins a new sentence."""
        if "s>" in text:
            *earlier, last = self._ensemble.tokenizer.sentences_in(text)
            if earlier:
                return self._history(last, no_bos=False)
        return self._history(text, no_bos)

    def _history(self, text: str, no_bos: bool) -> list[int]:
        return self.ids(text) if no_bos else [BOS_ID, *self.ids(text)]

    def own_sentence(self, before: str, after: str, no_bos: bool) -> tuple[str, str, bool]:
        """Cut the texts around a blank at the nearest sentence marks. Also returns `no_bos`."""
        if ">" not in before + after:
            return before, after, no_bos
        earlier, later = map(self._ensemble.tokenizer.between_marks, (before, after))
        return earlier[-1], later[0], no_bos and len(earlier) == 1

    def around_options(
        self, options: Sequence[str], before: str, after: str, no_bos: bool
    ) -> Around:
        """The ids before a blank, of each option, and after it."""
        return self.history(before, no_bos), [*map(self.ids, options)], self.ids(after)

    def around_blank(self, before: str, after: str, no_bos: bool) -> _AroundAny:
        """The ids before and after a blank, and which words of the vocabulary may fill it."""
        every = np.ones(self._ensemble.vocabulary.height, bool)
        return self.history(before, no_bos), self.ids(after), every

    def shown(self, ids: list[int]) -> list[str]:
        """The words as the user is shown them."""
        return self.words(ids)

    def tokenize(self, texts: pl.Series, chosen: pl.Series | None = None) -> Sentences:
        """The sentences of the `chosen` texts, each with its text's number from 1."""
        rows = texts.to_frame("text").with_columns(line=pl.int_range(1, pl.len() + 1))
        rows = rows if chosen is None else rows.filter(chosen)
        return tokenize_sentences(split_lines(rows), self._ensemble.tokenizer, Counter())

    def sentences(self, texts: pl.Series, keep_blank: bool = False) -> tuple[Sentences, Ids]:
        """The texts' sentences, and their words' ids."""
        sentences = self.tokenize(texts)
        if keep_blank:  # as one sentence without words
            blank = np.setdiff1d(np.arange(1, len(texts) + 1), sentences.lines)
            places, tokens = sentences.lines.searchsorted(blank), sentences.tokens
            tokens = Tokens(tokens.words, tokens.ids, np.insert(tokens.lengths, places, 0))
            sentences = Sentences(tokens, np.insert(sentences.lines, places, blank))
        ids = ids_of(sentences.tokens.words, self._ensemble.vocabulary.lazy())
        return sentences, ids[sentences.tokens.ids]

    def words(self, ids: list[int]) -> list[str]:
        words = self._ensemble.vocabulary["word"]
        return [words[id] for id in ids]

    def named_id(self, token: str) -> int:
        """The id of a token that is given by its spelling where a text is expected."""
        return self.token_ids([token])[0]

    def text(self, ids: list[int], prompt: str = "") -> str:
        return self._ensemble.tokenizer.decode(self.words(ids), prompt)

    def token_ids(self, words: list[str]) -> list[int]:
        """The ids of tokens that are cut already."""
        vocabulary = self._ensemble.vocabulary
        if vocabulary.height > _MOST_INDEXED_WORDS:
            return list(ids_of(pl.Series(words, dtype=pl.String), vocabulary.lazy()).tolist())
        return [self._index.get(word, UNK_ID) for word in words]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self._ensemble.vocabulary["word"].to_list())}


class SubwordSpeller(Speller):
    """A piece holds the space before its word, so a text cannot be cut in parts."""

    def __init__(self, ensemble: Ensemble, tokenizer: SubwordTokenizer) -> None:
        super().__init__(ensemble)
        self._tokenizer = tokenizer

    def _history(self, text: str, no_bos: bool) -> list[int]:
        # A space at the end belongs to the piece that is yet to come.
        text = unmarked(text).rstrip(" ")
        return self._continuing(f" {text.lstrip(' ')}") if no_bos else [BOS_ID, *self.ids(text)]

    def around_options(
        self, options: Sequence[str], before: str, after: str, no_bos: bool
    ) -> Around:
        whole = [self.history(before + option + after, no_bos) for option in options]
        # As with words, only the pieces near the blank count: a 0 elsewhere must not spoil all.
        start = _shared_length(whole)
        end = _shared_length([ids[start:][::-1] for ids in whole])
        fillings = [ids[start : len(ids) - end] for ids in whole]
        return whole[0][:start], fillings, whole[0][len(whole[0]) - end :]

    def around_blank(self, before: str, after: str, no_bos: bool) -> _AroundAny:
        if unmarked(before).strip():
            spaced = before.endswith(" ")
        else:
            spaced = no_bos or self._tokenizer.spaces_first_word
        texts = self._texts
        whole = ~texts.str.contains(f"{_BROKEN}|^\\s*$")
        fits = whole & (texts.str.starts_with(" ") == spaced)
        return self.history(before, no_bos), self._continuing(after), fits.to_numpy()

    def shown(self, ids: list[int]) -> list[str]:
        """The text that each would add. A piece that is part of a character keeps its spelling."""
        texts = ((self._tokenizer.continuation([word]), word) for word in self.words(ids))
        return [word if _BROKEN in text or not text else text for text, word in texts]

    def named_id(self, token: str) -> int:
        id = super().named_id(token)
        pieces = self._tokenizer.cut_continuation(f" {token.strip()}") or []
        # A piece inside a word may look like a whole word, and is not taken for it.
        if len(pieces) > 1 and (id == UNK_ID or self._tokenizer.continuation([token]) == token):
            raise InputError(
                f"as a new word, {token!r:.80} is the pieces {pieces!r:.200}; ask for one, and "
                "give Model.prob or Model.explain those before it as a list"
            )
        return id

    def _continuing(self, text: str) -> list[int]:
        if not text.strip():
            return []
        pieces = self._tokenizer.cut_continuation(text)
        if pieces is not None:
            return self.token_ids(pieces)
        if not text.startswith(" "):
            raise InputError(
                f"how {text[:40]!r} is cut into pieces depends on what fills the blank before it; "
                "give --options"
            )
        return self.ids(text)

    @cached_property
    def _texts(self) -> pl.Series:
        words = self._ensemble.vocabulary["word"]
        return pl.Series([self._tokenizer.continuation([word]) for word in words])


def _shared_length(lists: list[list[int]]) -> int:
    """How many ids they all begin with."""
    return len([*takewhile(lambda ids: len({*ids}) == 1, zip(*lists, strict=False))])


def speller_of(ensemble: Ensemble) -> Speller:
    if isinstance(ensemble.tokenizer, SubwordTokenizer):
        return SubwordSpeller(ensemble, ensemble.tokenizer)
    return Speller(ensemble)
