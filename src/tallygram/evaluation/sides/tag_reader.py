"""Reading tags: which columns of a CoNLL file hold them."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.spans import SPAN_TAG
from tallygram.evaluation.metrics.tags import IGNORED
from tallygram.evaluation.settings.shared import EvalSettings, TagSettings
from tallygram.evaluation.sides.class_spellings import one_spelling_each, respelled
from tallygram.evaluation.sides.pairing import in_one_file
from tallygram.evaluation.sides.reader import SideReader, class_names
from tallygram.evaluation.sides.side import ReadSide, Side
from tallygram.evaluation.sides.tag_misreads import TAG_SIGNS
from tallygram.evaluation.sides.tag_spellings import marks_spans, usual_span_tags
from tallygram.inputs.formats.conll import ConllTable, ConlluTable
from tallygram.inputs.formats.table import Table

_PADDING = ("[PAD]", "<pad>", "<PAD>", "[CLS]", "[SEP]", "<s>", "</s>")


class TagReader(SideReader[TagSettings]):
    usual_columns = ("tags", "ner_tags", "pos_tags", "chunk_tags", "labels", "tag", "label")
    signs = TAG_SIGNS

    def unmarked_format(self, role: str) -> type[Table]:
        return ConllTable

    def settle_formats(self, sides: Sequence[Side]) -> None:
        self._names = class_names(self.settings, self.scratch)
        for side in sides:
            _choose_tag_columns(side, self.settings, shares_file=in_one_file(sides))

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        values = super().values(side, table, batch)
        tags = values.str.extract_all(r"\S+") if values.dtype == pl.String else values
        return tags.list.eval(pl.element().replace(self._names)) if self._names else tags

    def settle_rows(self, sides: Sequence[ReadSide]) -> list[ReadSide]:
        """Rename tags as asked, lay out span tags as B-PER, and give each type one spelling."""
        renamed = dict(self.settings.map_label)
        sides = respelled(sides, _renamings(_all_tags(sides), renamed), self.scratch)
        if self.settings.keeps_spellings_apart:
            return sides
        sides[0] = _with_padding_ignored(sides[0], self.scratch)
        has_spans = self.settings.scheme != "none" and marks_spans(sides[0].label_counts)
        if has_spans:
            usual = {tag: new for read in sides for tag, new in _new_layouts(read).items()}
            sides = respelled(sides, usual, self.scratch)
            sides = respelled(sides, _renamings(_all_tags(sides), renamed), self.scratch)

        def names(tags: Collection[str]) -> set[str]:
            return {_type(tag) if has_spans else tag for tag in tags}

        changes = one_spelling_each(
            names(sides[0].label_counts),
            names(_all_tags(sides[1:])),
            sides[0].side.shown,
            merge_gold=self.settings.fold == "spelling",
        )
        return respelled(sides, _renamings(_all_tags(sides), changes), self.scratch)


def _with_padding_ignored(gold: ReadSide, scratch: Path) -> ReadSide:
    """Mark as ignored the places whose tag or token is a model's padding, such as [PAD]."""
    [gold] = respelled([gold], dict.fromkeys(_PADDING, IGNORED), scratch)
    if "gold_tokens" not in gold.columns:
        return gold
    is_padding = pl.element().is_in(_PADDING)
    tokens = (rows.to_series() for rows in gold.rows.frames(["gold_tokens"]))
    if not any(each.list.eval(is_padding).list.any().any() for each in tokens):
        return gold

    def ignored(rows: pl.DataFrame) -> pl.DataFrame:
        sentences = []
        for tags, words in rows.select("gold", "gold_tokens").iter_rows():
            padded = {place for place, word in enumerate(words or ()) if word in _PADDING}
            in_step = len(tags) == len(words or ())
            sentences.append(
                [IGNORED if in_step and n in padded else t for n, t in enumerate(tags)]
            )
        return rows.with_columns(gold=pl.Series(sentences, dtype=rows.schema["gold"]))

    return gold.rewritten(scratch, ignored)


def _all_tags(sides: Sequence[ReadSide]) -> set[str]:
    return {tag for read in sides for tag in read.label_counts}


def _new_layouts(read: ReadSide) -> dict[str, str]:
    return {tag: new for tag, new in usual_span_tags(read.label_counts).items() if new != tag}


def _type(tag: str) -> str:
    """The type of a span tag. Any other tag stands for itself."""
    return (tag[2:] or tag) if re.match(SPAN_TAG, tag) else tag


def _renamings(tags: Collection[str], new_names: Mapping[str, str]) -> dict[str, str]:
    """For each tag that changes, its new form. `new_names` are those of whole tags or of types."""
    changes = {}
    for tag in tags:
        kind = _type(tag)
        if tag in new_names:
            changes[tag] = new_names[tag]
        elif kind in new_names:
            new = new_names[kind]
            if not re.match(SPAN_TAG, new):
                changes[tag] = tag[:2] + new
            elif new == "O":
                changes[tag] = new
    return changes


def _choose_tag_columns(side: Side, settings: EvalSettings, shares_file: bool) -> None:
    """A CoNLL file ends in its tags: the gold ones and then the predicted, if it holds both."""
    table = side.table
    if isinstance(table, ConllTable):
        before, last = table.last_tag_sets()
        # One file named twice is compared with itself, unless its last two columns are both tags.
        two_sides = table.width > 2 and bool(before & last or not last)
        both = shares_file and (not settings.pred or two_sides)
        unnamed = side.named_column is None and not isinstance(table, ConlluTable)
        if unnamed and both and table.width > 3 and not two_sides:
            raise InputError(
                f"{side.shown}: its last two columns have no tag in common, so they may not be the "
                "gold and the predicted ones; give the predictions with --pred, or pass "
                "--gold-column -2 --pred-column -1"
            )
        if (
            unnamed
            and side.role == "gold"
            and not shares_file
            and table.width > 2
            and before & last
        ):
            raise InputError(
                f"{side.shown}: its last two columns both hold tags; say which has the gold ones "
                "with --gold-column -2 or --gold-column -1"
            )
        if both and table.width < 2:
            raise InputError(f"{side.shown} has one column; give the predictions with --pred")
        if not both:
            table.refuse_sentence_lines()
        elif table.width == 2 and not (settings.gold_column or settings.pred_column):
            raise InputError(
                f"{side.shown} has two columns; give the predictions with --pred or, if it holds "
                "no tokens, pass --gold-column 1 --pred-column 2"
            )
        if side.named_column is None:
            side.value = table.tag_column(from_end=2 if both and side.role == "gold" else 1)
        tokens = table.token_column(tag_columns=1 + both)
    else:
        tokens = next((name for name in ("tokens", "words") if name in table.columns), None)
    if tokens:
        side.extras[f"{side.role}_tokens"] = tokens
