"""The ids that a question to a model is about, whether it gives a text or tokens."""

from collections.abc import Sequence

import polars as pl

from tallygram.errors import InputError
from tallygram.inputs.token_lists import checked_tokens, without_marks
from tallygram.lm.scorer import NgramScorer
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, UNK_ID
from tallygram.text.tokenizers import BOS, EOS, UNK

# A text, which the model's tokenizer cuts, or tokens, which are taken as they are.
Words = str | Sequence[str]


def written_marks(words: Words) -> tuple[bool, bool]:
    """Whether they begin with <s>, and whether they end with </s>."""
    if isinstance(words, str):
        return words.lstrip().startswith(BOS), words.rstrip().endswith(EOS)
    tokens = checked_tokens(words)
    return tokens[:1] == [BOS], tokens[-1:] == [EOS]


def ngram_ids(scorer: NgramScorer, word: str, context: Words, bos: bool) -> list[int]:
    """The context's ids and then the word's. After a list of tokens, the word is a token too."""
    speller, bos = scorer.speller, written_marks(context)[0] or bos
    if not isinstance(word, str):
        raise InputError(f"the word must be a text, not {word!r:.80}")
    if word == BOS:
        raise InputError(f"{BOS} is never predicted; it only begins a context")
    if EOS in context or (isinstance(context, str) and BOS in context.lstrip()[1:]):
        raise InputError(
            f"a context is part of one sentence: it has no {EOS}, and {BOS} only first"
        )
    if not isinstance(context, str):
        tokens = [*without_marks(checked_tokens(context)), *checked_tokens([word])]
        return [BOS_ID] * bos + speller.token_ids(tokens)
    history = speller.history(context, not bos)
    if word in (EOS, UNK):
        return [*history, EOS_ID if word == EOS else UNK_ID]
    # A subword tokenizer may cut a sentence's first word differently.
    ids = speller.ids(word) if history == [BOS_ID] else speller.history(word, no_bos=True)
    if len(ids) != 1 and (ids := [speller.named_id(word)]) == [UNK_ID]:
        raise InputError(
            f"the word must be one token, and the model cuts {word!r:.80} into "
            f"{_cut(scorer, word)!r:.200}; ask for one, with those before it in the context"
        )
    return history + ids


def ngram_tokens(scorer: NgramScorer, word: str, context: Words, bos: bool) -> list[str]:
    """The same as tokens, where an unknown one keeps its spelling."""
    ids = ngram_ids(scorer, word, context, bos)
    tokens = scorer.speller.words(ids)
    if isinstance(context, str):
        written = _cut(scorer, context) + (_cut(scorer, word) or [word])
    else:
        written = [*without_marks(checked_tokens(context)), word]
    written[:0] = [BOS] * (ids[0] == BOS_ID)
    # Alone, a text may be cut into other pieces than where it stands.
    if scorer.speller.token_ids(written) != ids:
        return tokens
    return [written[place] if id == UNK_ID else tokens[place] for place, id in enumerate(ids)]


def _cut(scorer: NgramScorer, text: str) -> list[str]:
    return scorer.ensemble.tokenizer.cut_each(pl.Series([text]))[0]
