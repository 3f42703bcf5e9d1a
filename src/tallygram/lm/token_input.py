"""The ids that a question to a model is about, whether it gives a text or tokens."""

import re
from collections.abc import Sequence

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.token_lists import checked_tokens, without_marks
from tallygram.lm.scoring.scorer import NgramScorer
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, UNK_ID
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import (
    BOS,
    EOS,
    SPACE_MARK,
    UNK,
    CharacterTokenizer,
    Tokenizer,
    WhitespaceTokenizer,
)

# A text, which the model's tokenizer cuts, or tokens, which are taken as they are.
Words = str | Sequence[str]


def written_marks(words: Words, tokenizer: Tokenizer) -> tuple[bool, bool]:
    """Whether they begin with <s>, and whether they end with </s>."""
    if isinstance(words, str) and isinstance(tokenizer, WhitespaceTokenizer):
        words = re.findall(r"\S+", words, re.ASCII)  # a mark that touches a word is part of it
    if isinstance(words, str):
        return words.lstrip().startswith(BOS), words.rstrip().endswith(EOS)
    tokens = checked_tokens(words)
    return tokens[:1] == [BOS], tokens[-1:] == [EOS]


def ngram_ids(scorer: NgramScorer, word: str, context: Words, bos: bool) -> list[int]:
    """The context's ids and then the word's. After a list of tokens, the word is a token too."""
    speller, bos = scorer.speller, written_marks(context, scorer.ensemble.tokenizer)[0] or bos
    if not isinstance(word, str):
        raise InputError(f"the word must be a text, not {word!r:.80}")
    if word == BOS:
        raise InputError(f"{BOS} is never predicted; it only begins a context")
    if not _is_within_a_sentence(context):
        raise InputError(
            f"a context is part of one sentence: it has no {EOS} or line break, "
            f"and {BOS} only first"
        )
    if not isinstance(context, str):
        tokens = [*without_marks(checked_tokens(context)), *checked_tokens([word])]
        ids = speller.token_ids(tokens)
        return [BOS_ID, *ids] if bos else ids
    history = speller.history(context, not bos)
    if word in (EOS, UNK):
        return [*history, EOS_ID if word == EOS else UNK_ID]
    return [*history, _word_id(scorer, word, context, is_first=history == [BOS_ID])]


def ngram_tokens(scorer: NgramScorer, word: str, context: Words, bos: bool) -> list[str]:
    """The n-gram as tokens, where an unknown one keeps its spelling."""
    ids = ngram_ids(scorer, word, context, bos)
    tokens = scorer.speller.words(ids)
    if isinstance(context, str):
        written = _cut(scorer, context) + (_cut(scorer, word) or [word])
    else:
        written = [*without_marks(checked_tokens(context)), word]
    if ids[0] == BOS_ID:
        written.insert(0, BOS)
    # A subword tokenizer may cut a word differently when it stands alone.
    return written if scorer.speller.token_ids(written) == ids else tokens


def _is_within_a_sentence(context: Words) -> bool:
    if not isinstance(context, str):
        return EOS not in checked_tokens(context)
    return not re.search(f"{EOS}|[\r\n]", context) and BOS not in context.lstrip()[1:]


def _word_id(scorer: NgramScorer, word: str, context: str, is_first: bool) -> int:
    """The id of a word that is cut into one token, or is a token as the vocabulary spells it."""
    speller, tokenizer = scorer.speller, scorer.ensemble.tokenizer
    if isinstance(tokenizer, CharacterTokenizer) and word == " ":
        word = SPACE_MARK
    # A subword tokenizer may cut a sentence's first word differently.
    ids = speller.ids(word) if is_first else speller.history(word, no_bos=True)
    [as_token] = speller.token_ids([word])
    if len(ids) != 1:
        if speller.named_id(word) != UNK_ID:
            return as_token
        raise InputError(
            f"the word must be one token, and the model cuts {word!r:.80} into "
            f"{_cut(scorer, word)!r:.200}; ask for one, with those before it in the context"
        )
    may_continue = isinstance(tokenizer, SubwordTokenizer) and context[-1:].strip()
    if may_continue and as_token not in (UNK_ID, *ids) and speller.shown([as_token]) == [word]:
        raise InputError(
            f"{word!r} could be a new word, or the piece that continues the last one; "
            f"for the word, write {' ' + word!r}; for the piece, give Python the context as tokens"
        )
    return ids[0]


def _cut(scorer: NgramScorer, text: str) -> list[str]:
    return scorer.ensemble.tokenizer.cut_each(pl.Series([text]))[0]
