"""Sequence tagging. An example is a sentence, with a tag for each token."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.classes import (
    ACCURACY,
    CLASS_METRICS,
    ClassCounts,
    ClassMeasure,
    confusion_cells,
    natural_order,
)
from tallygram.evaluation.metrics.evaluator import Evaluator
from tallygram.evaluation.metrics.labels import labels_in
from tallygram.evaluation.metrics.spans import SPAN_TAG, with_spans
from tallygram.evaluation.settings.shared import TagSettings
from tallygram.runs.statistics.measure import Figures, Measure, ratio
from tallygram.runs.statistics.metric import Metric

TAG_METRICS = (
    *(
        Metric(f"{mode}_{score}", "higher", "fraction", headline=score == "f1")
        for mode in ("span", "strict_span")
        for score in ("precision", "recall", "f1", "macro_f1")
    ),
    ACCURACY,
    *CLASS_METRICS,
    Metric("token_errors", "lower", "count"),
)

_SPAN = pl.element().struct
# The gold tag that PyTorch and transformers give padding and the later parts of a word.
IGNORED = "-100"


class TagEvaluator(Evaluator):
    kind = "tags"
    example_score = "token_errors"

    def __init__(self, settings: TagSettings, found: str | None = None, iob1: bool = False) -> None:
        """`found` is the scheme that the gold tags show. In `iob1`, most spans begin with I."""
        self.settings, self.scheme = settings, settings.scheme or found
        self._iob1 = iob1

    def signature(self) -> dict[str, str]:
        chosen = {
            "scheme": str(self.scheme),
            "fold": self.settings.fold,
            "mapped": ",".join(sorted(map("=".join, self.settings.map_label))),
        }
        return {name: value for name, value in chosen.items() if value}

    def declarations(self) -> Sequence[Metric]:
        return TAG_METRICS

    def clean(self, values: pl.Series, side: str) -> pl.Series:
        if values.explode(empty_as_null=False, keep_nulls=False).has_nulls():
            raise ValueError("a tag for every token, and no null among them")
        return values.list.eval(pl.element().str.strip_chars().str.normalize("NFC"))

    def fitted(self, gold: Iterable[pl.LazyFrame]) -> Evaluator:
        tags: set[str] = set()
        openings: Counter[str] = Counter()
        for part in gold:
            tags |= labels_in(part, "gold") - {IGNORED}
            openings.update(_opening_marks(part))
        others = natural_order(tag for tag in tags if not re.match(SPAN_TAG, tag))
        if others and self.scheme in ("bio", "bioes"):
            raise InputError(
                f"gold tags {some_of(others)} are not of the {self.scheme} scheme; mend them"
            )
        found = "none" if others else "bioes" if any(tag[0] in "MESLU" for tag in tags) else "bio"
        return TagEvaluator(self.settings, found, 2 * openings["I"] > openings.total())

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        examples = _without_ignored(examples)
        sizes = pl.col("gold").list.len()
        uneven = examples.filter(sizes != pl.col("pred").list.len())
        if uneven.height:
            row = uneven.row(0, named=True)
            raise InputError(
                f"sentence {row['id']} (gold line {row['line']}) has {len(row['gold'])} gold tags "
                f"and {len(row['pred'])} from {row['system']}; give each token one tag"
            )
        untagged = pl.lit(None, pl.String).repeat_by(sizes)
        examples = examples.with_columns(pl.col("pred").fill_null(untagged))
        right = _right_tags(examples).list.len()
        examples = examples.with_columns(token_errors=sizes.cast(pl.Int64) - right)
        return examples if self.scheme == "none" else with_spans(examples, str(self.scheme))

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        tags = natural_order(set().union(*(labels_in(rows, "gold", "pred") for rows in systems)))
        measures: list[Measure] = [
            ClassMeasure(tags, ["gold", "pred"], _token_cases, _token_figures, case_per_label=True)
        ]
        if self.scheme != "none":
            types = {tag[2:] or "span" for tag in tags if tag != "O" and re.match(SPAN_TAG, tag)}
            modes = {"conlleval": "span"}
            # Strict scores would leave out nearly every gold span.
            if not self._iob1:
                modes["strict"] = "strict_span"
            for mode, name in modes.items():
                cases, figures = partial(_span_cases, mode), partial(_span_figures, name)
                read = ["gold_spans", "pred_spans"]
                measures.append(
                    ClassMeasure(natural_order(types), read, cases, figures, span_mode=mode)
                )
        return measures

    def follows_example_score(self, metric: str) -> bool:
        return "span" not in metric

    def tables(self, examples: pl.LazyFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        tags = examples.select("slice", "gold", "pred")
        yield "confusion", confusion_cells(tags.explode("gold", "pred", empty_as_null=False))
        if self.scheme != "none":
            gold, pred = _all_spans(examples, "gold"), _all_spans(examples, "pred")
            spurious = pred.filter(pl.col("outcome") == "spurious")
            gold = gold.select("slice", gold="type", pred="other_type", outcome="outcome")
            pred = spurious.select("slice", gold="other_type", pred="type", outcome="outcome")
            cells = pl.concat([gold, pred]).group_by(pl.all()).agg(count=pl.len().cast(pl.Int64))
            yield "span_confusion", cells.sort(pl.all()).collect()

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        if self.scheme == "none":
            gold = labels_in(examples, "gold")
            unmarked = natural_order(tag for tag in gold if not re.match(SPAN_TAG, tag))
            if self.settings.scheme is None and any(re.match("O$|[BI]-", tag) for tag in gold):
                yield (
                    f"spans are not scored, because the gold tags {some_of(unmarked)} are not BIO; "
                    "spell them as B-PER, I-PER and O, or pass --scheme none if they mark no spans"
                )
            return
        odd = natural_order(t for t in labels_in(examples, "pred") if not re.match(SPAN_TAG, t))
        if odd:
            yield f"the predicted tags {some_of(odd)} are not BIO, and count as O"
        broken = _all_spans(examples, "gold").select((~pl.col("valid")).sum()).collect().item()
        if broken and not self._iob1:
            yield f"{broken:,} gold spans are not valid {self.scheme}; strict scores omit them"


def _opening_marks(gold: pl.LazyFrame) -> dict[str, int]:
    """How often each mark, such as B, begins a run of one type."""
    tag = pl.col("gold").explode(empty_as_null=False)
    tags = gold.select(tag.filter(tag != IGNORED))
    kind, mark = pl.col("gold").str.slice(1), pl.col("gold").str.head(1)
    opening = tags.filter(kind.ne_missing(kind.shift()) | (mark == "B") | (mark.shift() == "O"))
    return dict(opening.filter(mark != "O").group_by(mark).len().collect().iter_rows())


def _without_ignored(examples: pl.DataFrame) -> pl.DataFrame:
    """Drop the tokens whose gold tag is IGNORED, also from predictions that still have them."""
    gold, pred = pl.col("gold"), pl.col("pred")
    if not examples["gold"].list.contains(IGNORED).any():
        return examples
    kept = gold.list.eval(pl.int_range(pl.len()).filter(pl.element() != IGNORED))
    padded = pred.list.len() == gold.list.len()
    return examples.with_columns(
        gold.list.gather(kept),
        pred=pl.when(padded).then(pred.list.gather(kept, null_on_oob=True)).otherwise(pred),
    )


def _all_spans(examples: pl.LazyFrame, side: str) -> pl.LazyFrame:
    column = f"{side}_spans"
    lists = examples.select(pl.col("^slice$"), column)
    return lists.explode(column, empty_as_null=False).unnest(column)


def _right_tags(examples: pl.DataFrame) -> pl.Series:
    tokens = examples.select("gold", "pred").with_row_index("row").explode("gold", "pred")
    right = tokens.filter(pl.col("gold") == pl.col("pred")).group_by("row").agg("gold")
    rows = examples.with_row_index("row").select("row")
    return rows.join(right, on="row", how="left", maintain_order="left")["gold"].fill_null([])


def _token_cases(examples: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
    return _right_tags(examples), examples["gold"], examples["pred"]


def _token_figures(counts: ClassCounts, tags: list[str]) -> Figures:
    return {"accuracy": ratio(counts.tp.sum(axis=1), counts.cases)} | counts.averages()


def _span_cases(mode: str, examples: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
    def types(side: str, condition: pl.Expr | None) -> pl.Series:
        kinds = _SPAN.field("type")
        return examples[side].list.eval(kinds if condition is None else kinds.filter(condition))

    strict = mode == "strict"
    right = _SPAN.field("strictly_correct") if strict else _SPAN.field("outcome") == "correct"
    counted = _SPAN.field("valid") if strict else None
    return types("gold_spans", right), types("gold_spans", counted), types("pred_spans", counted)


def _span_figures(name: str, counts: ClassCounts, types: list[str]) -> Figures:
    averages = counts.averages()
    pooled = {f"{name}_{s}": averages[f"micro_{s}"] for s in ("precision", "recall", "f1")}
    return pooled | {f"{name}_macro_f1": averages["macro_f1"]}
