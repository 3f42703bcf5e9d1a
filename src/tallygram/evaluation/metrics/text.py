"""Text generation: each prediction against one or more references."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from tallygram.command.imports import load
from tallygram.evaluation.metrics.evaluator import Evaluator, Scored
from tallygram.evaluation.metrics.folding import folded
from tallygram.evaluation.metrics.lengths import length_in_words
from tallygram.evaluation.metrics.pairs import Pairs, TextMetric
from tallygram.evaluation.settings.text import FOLDED_METRICS, TEXT_METRICS, TextSettings
from tallygram.runs.statistics.measure import Measure
from tallygram.runs.statistics.metric import Metric
from tallygram.text.arabic import fold_arabic
from tallygram.text.markup import strip_markup

_SAMPLE_ROWS = 2000
# These judge an answer whole, or count its edits. The others are rates, which a short text sways.
_NO_RATES = ("exact_match", "squad", "levenshtein", "hamming")


def _metric_class(name: str) -> type[TextMetric]:
    found: type[TextMetric] = load(f"evaluation.metrics.{TEXT_METRICS[name][0]}")
    return found


def text_metrics(names: Collection[str] = TEXT_METRICS) -> list[Metric]:
    kinds = (_metric_class(name) for name in TEXT_METRICS if name in names)
    return [metric for kind in kinds for metric in kind.declarations]


def _if_rewritten(side: str) -> pl.Expr:
    """The text that WER aligned, which is stored only where it is not the side's own."""
    aligned = pl.col(f"wer_{side}")
    return pl.when(aligned != pl.col(side)).then(aligned)


class TextEvaluator(Evaluator):
    kind = "text"

    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings
        self.metrics = {name: _metric_class(name)(settings) for name in settings.metrics}
        self.folds_arabic = "arabic" in settings.folds
        if [*self.metrics] == ["wer"]:
            # Much of its work is done once for each of a batch's distinct words and errors.
            self.batch_rows *= 2

    @property
    def example_score(self) -> str:
        return next(iter(self.metrics.values())).example_score

    def example_size(self) -> pl.Expr:
        if self.settings.metrics[0] in _NO_RATES:
            return super().example_size()
        return length_in_words(pl.col("gold")).clip(1)

    def signature(self) -> dict[str, str]:
        signature = {"metrics": ",".join(sorted(self.metrics))}
        for name in sorted(self.metrics):
            signature |= self.metrics[name].signature()
        if self.settings.folds:
            signature["fold"] = ",".join(self.settings.folds)
        if self.settings.strip_markup or self.settings.keep_markup:
            signature["markup"] = "stripped" if self.settings.strip_markup else "kept"
        signature.update(self.settings.rules_in_play)
        # Stored signatures are compared as texts, so the order of the parts must stay.
        signature["missing"] = self.settings.missing
        return signature | {"gold_files": str(len(self.settings.gold))}

    def declarations(self) -> Sequence[Metric]:
        return text_metrics(self.metrics)

    def clean(self, values: pl.Series, side: str) -> pl.Series:
        if side == "pred":
            if values.dtype != pl.String:
                raise ValueError("one text for each row, not a list")
            return strip_markup(values) if self.settings.strip_markup else values
        lists = values.reshape((-1, 1)).arr.to_list() if values.dtype == pl.String else values
        references = pl.col("texts")
        # Looking for nulls is far cheaper than dropping them, which copies every text.
        if lists.explode(empty_as_null=False).has_nulls():
            references = references.list.drop_nulls()
        if self.settings.strip_markup:
            stripped = pl.element().map_batches(strip_markup, pl.String, is_elementwise=True)
            references = references.list.eval(stripped)
        kept = pl.when(pl.col("texts").list.len() > 0).then("texts")
        return lists.to_frame("texts").select(references).select(kept).to_series()

    def score(self, examples: pl.DataFrame) -> pl.DataFrame:
        return self.scored(examples).examples

    def scored(self, examples: pl.DataFrame) -> Scored:
        examples = examples.with_columns(references="gold", gold=pl.col("gold").list.first())
        pairs = Pairs.of(examples)
        if self.folds_arabic:
            pairs = pairs.rewritten(fold_arabic)
        plain = pairs.rewritten(lambda texts: folded(texts, self.settings.folds))
        word_errors = None
        for name, metric in self.metrics.items():
            own_pairs = plain if name in FOLDED_METRICS else pairs
            own = metric.scored(own_pairs)
            examples = examples.hstack(own.examples)
            if name == "wer":
                word_errors = own.word_errors
                examples = examples.with_columns(map(_if_rewritten, ("gold", "pred")))
        # A lone reference is in `gold` already.
        several = pl.col("references").list.len() > 1
        return Scored(examples.with_columns(pl.when(several).then("references")), word_errors)

    def measures(self, systems: Sequence[pl.LazyFrame]) -> list[Measure]:
        return [metric.measure() for metric in self.metrics.values()]

    def hints(self, examples: pl.LazyFrame) -> Iterator[str]:
        rows = examples.select(pl.len()).collect().item()
        row_ranges = (
            examples.slice(start, _SAMPLE_ROWS // 4)
            for start in range(0, rows, max(rows // 4, _SAMPLE_ROWS // 4))
        )
        sample = pl.concat(row_ranges).select("gold", "pred").collect()
        texts = pl.concat([sample["gold"], sample["pred"].drop_nulls()])
        for metric in self.metrics.values():
            yield from metric.hints(texts)
            yield from metric.caveats(examples)
        arabic = texts.filter(texts.str.contains(r"\p{scx=Arabic}"))
        if not self.folds_arabic and (fold_arabic(arabic) != arabic.str.normalize("NFC")).any():
            yield (
                "Arabic vowel marks, tatweel, alef and ya forms and digits count as differences; "
                "--fold arabic treats such variants as equal"
            )
