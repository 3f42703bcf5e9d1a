"""Settings of `eval text` that the texts imply, decided once for a run from all its rows.

They follow from the references wherever they can, so that all systems and nights get the same.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tallygram.evaluation.metrics.english import normalizer_version
from tallygram.evaluation.metrics.squad import answer_words
from tallygram.evaluation.settings.text import (
    AS_GIVEN_METRICS,
    CASED_METRICS,
    FOLDED_METRICS,
    SPACED_METRICS,
    TOKENIZED_METRICS,
    TextSettings,
)
from tallygram.evaluation.sides.side_texts import SideTexts
from tallygram.text.prose import break_sentences
from tallygram.text.scripts import INVISIBLE

# Accents, Arabic hamzas, kana's voicing marks and Hangul's vowels, which NFC joins to a letter.
_COMBINING = r"[\u0300-\u036F\u0653-\u0655\u3099\u309A\u1161-\u1175]"
_LINE_BREAK = r"\S\s*\n\s*\S"
_INNER_STOP = r"[\p{Sentence_Terminal}…](?s:.+)\w"


def inferred_settings(
    settings: TextSettings, gold: SideTexts, systems: Sequence[SideTexts]
) -> TextSettings:
    """Fill in what the user has left open."""
    if settings.uses(["bleu"]) and not settings.bleu_tokenizer:
        settings = replace(settings, bleu_tokenizer=bleu_tokenizer_for(gold))
    if settings.uses(SPACED_METRICS) and not settings.unspaced:
        needs_splitting = gold.unspaced and not gold.unspaced.are_segmented
        settings = replace(settings, unspaced="split" if needs_splitting else "whole")
    if settings.uses(["rouge"]) and not settings.split:
        settings = replace(settings, split=_sentence_split(settings, gold))
    if settings.infers_folds:
        settings = _with_implied_folds(settings, gold, systems)

    if "english" in settings.folds:
        settings = with_rule(settings, "english", normalizer_version())
    if "punctuation" in settings.folds:
        settings = with_rule(settings, "punctuation", "parts-words")

    # Stored runs may predate these rules, and compare only where they make no difference.
    by_unicode = settings.uses(TOKENIZED_METRICS) and settings.tokenizer != "rouge-score"
    if by_unicode and gold.has(rf"[\u200C\u200D]|{INVISIBLE}"):
        settings = with_rule(settings, "joiners", "inside-words")
    if settings.uses(["squad"]) and _has_wordless_alternative(gold):
        settings = with_rule(settings, "wordless_answers", "ignored")
    return settings


def with_rule(settings: TextSettings, name: str, value: str) -> TextSettings:
    """Add a part to the run's signature."""
    return replace(settings, rules_in_play=(*settings.rules_in_play, (name, value)))


def bleu_tokenizer_for(gold: SideTexts) -> str:
    unspaced = gold.unspaced
    if unspaced is None or unspaced.are_segmented:
        return "13a"
    if unspaced.not_chinese < 0.02 * unspaced.characters:
        return "zh"
    # char would also cut up the words of the languages that do have spaces.
    return "char" if unspaced.texts >= 0.8 * gold.filled else "13a-char"


def _sentence_split(settings: TextSettings, gold: SideTexts) -> str:
    """Choose ROUGE-Lsum's sentences: lines, unless the references run sentences together."""
    wanted = "rougeLsum" in settings.rouge_types and settings.tokenizer != "rouge-score"
    if not wanted or gold.example(_LINE_BREAK, ["\n"]):
        return "lines"
    with_several = 0
    for texts in gold.batches():
        candidates = texts.filter(texts.str.contains(_INNER_STOP))
        # Finding sentences is slow, and a few slices often settle it.
        for some in candidates.to_frame().iter_slices(1000):
            with_several += int(break_sentences(some.to_series()).str.contains(_LINE_BREAK).sum())
            if 10 * with_several >= gold.filled:
                return "sentences"
    return "lines"


def _with_implied_folds(
    settings: TextSettings, gold: SideTexts, systems: Sequence[SideTexts]
) -> TextSettings:
    # Sentences in capitals say nothing about case. Codes and acronyms, which are one word, may.
    counts_case = settings.uses([*FOLDED_METRICS, *CASED_METRICS])
    if counts_case and gold.is_in_capitals and 2 * gold.count(r"\S\s+\S") >= gold.filled:
        if settings.uses(FOLDED_METRICS) and not settings.ignores("case"):
            settings = settings.also_folding("case")
        if settings.uses(CASED_METRICS):
            settings = replace(settings, lowercase=True)
    if settings.uses(AS_GIVEN_METRICS) and not settings.normalize:
        forms = {_is_decomposed(side) for side in (gold, *systems)}
        settings = replace(settings, normalize={True, False} <= forms)
    return settings


def _is_decomposed(side: SideTexts) -> bool | None:
    """Whether accents are stored apart from their letters. None if the side is all ASCII."""
    if not side.beyond_ascii:
        return None
    decomposed = 0
    for texts in side.surveyed(lambda survey: survey.beyond_latin):
        some = texts.filter(texts.str.contains(_COMBINING))
        decomposed += int((some.str.normalize("NFC").str.len_chars() < some.str.len_chars()).sum())
    return 10 * decomposed > side.beyond_ascii


def _has_wordless_alternative(gold: SideTexts) -> bool:
    """Whether a question has both a real answer and one of only articles and punctuation."""
    for values in gold.read.values():
        several: pl.Series = values.filter(values.list.len() > 1)
        for answers in several.to_list():
            if len({bool(answer_words(answer)) for answer in answers}) > 1:
                return True
    return False
