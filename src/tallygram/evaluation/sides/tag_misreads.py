"""Signs that tags were misread."""

import re
from collections import Counter

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.classes import natural_order
from tallygram.evaluation.metrics.spans import SPAN_TAG
from tallygram.evaluation.metrics.tags import IGNORED
from tallygram.evaluation.settings.shared import TagSettings
from tallygram.evaluation.sides.label_misreads import refuse_other_names
from tallygram.evaluation.sides.misreads import (
    Pairs,
    Sign,
    as_texts,
    constant_side,
    copy_of_the_gold,
    lists_written_as_text,
)
from tallygram.evaluation.sides.side import ReadSide

# Taggers rewrite some tokens, such as quotes and links. A shifted or foreign file differs in most.
_MOST_DIFFERING_TOKENS = 0.25


def _scheme(pairs: Pairs) -> str | None:
    assert isinstance(pairs.settings, TagSettings)
    return pairs.settings.scheme


def _types(read: ReadSide) -> Counter[str]:
    """How often each type of span occurs or, where a tag marks no span, each tag."""
    counts: Counter[str] = Counter()
    for tag, count in read.label_counts.items():
        if tag not in ("O", IGNORED):
            counts[tag[2:] if re.match(SPAN_TAG, tag) else tag] += count
    return counts


def _other_names_for_the_tags(pairs: Pairs) -> None:
    if not pairs.settings.keeps_spellings_apart:
        refuse_other_names(pairs, _types(pairs.gold), _types(pairs.system), "tags")


def _tags_outside_the_scheme(pairs: Pairs) -> None:
    """Refuse span tags beside others, which would leave spans unscored or count as O."""
    if _scheme(pairs) == "none":
        return
    gold = pairs.gold.label_counts.keys() - {IGNORED}
    odd = natural_order(tag for tag in gold if not re.match(SPAN_TAG, tag))
    has_spans = any(tag[0] == "B" and f"I{tag[1:]}" in gold for tag in gold - {*odd})
    if odd and has_spans:
        raise InputError(
            f"{pairs.gold.side.shown} marks spans, but also has the tags {some_of(odd)}; pass "
            f"--map-label {odd[0]}=O if one is outside any span, --map-label {odd[0]}={IGNORED} "
            "to leave its tokens out, or --scheme none to score tokens alone"
        )
    unmarked = natural_order(pairs.system.label_counts.keys() & _types(pairs.gold).keys() - gold)
    if unmarked and not odd:
        raise InputError(
            f"{pairs.system.side.shown} has the tags {some_of(unmarked)}, which do not say where "
            f"a span begins; pass --map-label {unmarked[0]}=I-{unmarked[0]} if each run of one is "
            f"a span, or --map-label {unmarked[0]}=O if it is none"
        )


def _other_sentences(pairs: Pairs) -> list[str]:
    """Refuse files whose tokens show that their sentences do not pair."""
    if "gold_tokens" not in pairs.gold.columns or "pred_tokens" not in pairs.system.columns:
        return []
    tokens, differing, sentences = 0, 0, []
    for rows in pairs.frames():
        rows = rows.select(gold="gold_tokens", pred="pred_tokens")
        words = rows.filter(pl.col("gold").list.len() == pl.col("pred").list.len())
        words = words.explode("gold", "pred").select(pl.all().str.to_lowercase())
        tokens += words.height
        differing += int((words["gold"] != words["pred"]).sum())
        texts = pl.DataFrame(map(as_texts, rows))
        sentences.append(texts.filter(pl.col("gold") != pl.col("pred")))
    if not pairs.settings.pair_by_row and sentences:
        _refuse_unpaired(pairs, pl.concat(sentences), differing / max(tokens, 1))
    if differing:
        return [f"{differing:,} of {tokens:,} tokens are spelled otherwise in the predictions"]
    return []


def _refuse_unpaired(pairs: Pairs, unlike: pl.DataFrame, differing_share: float) -> None:
    side = pairs.system.side
    moved = unlike["pred"].filter(unlike["pred"].is_in(unlike["gold"].implode()))
    if len(moved) and not side.ids:
        raise InputError(
            f"{side.shown} has the sentence {moved[0][:60]!r} in another place than the gold "
            "file; put them in the same order, or pass --pair-by-row"
        )
    if differing_share > _MOST_DIFFERING_TOKENS:
        gold, pred = unlike.row(0)
        raise InputError(
            f"{differing_share:.0%} of the tokens of {side.shown} are not the gold file's, as in "
            f"{pred[:40]!r} for {gold[:40]!r}; give the predictions for this gold file, or pass "
            "--pair-by-row if the tags pair by position all the same"
        )


def _token_on_each_row(pairs: Pairs) -> None:
    if _scheme(pairs) or not any(re.match("[IEML]-", tag) for tag in pairs.gold.label_counts):
        return
    if all((tags.list.len() == 1).all() for tags in pairs.gold.values()):
        raise InputError(
            f"{pairs.gold.side.shown} has one tag in each row, so no span could go on; give "
            "each sentence's tags as one list, or pass --scheme none to score tokens alone"
        )


TAG_SIGNS: tuple[Sign, ...] = (
    lists_written_as_text,
    copy_of_the_gold,
    constant_side,
    _other_sentences,
    _tags_outside_the_scheme,
    _other_names_for_the_tags,
    _token_on_each_row,
)
