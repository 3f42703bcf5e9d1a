"""The kinds of run that evaluation stores, and their tables."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.settings.scores import ReadyScoreSettings
from tallygram.evaluation.settings.shared import EvalSettings, TagSettings
from tallygram.evaluation.settings.text import TextSettings
from tallygram.runs.kinds import RunKind, Scan
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.tables import real, text, whole

if TYPE_CHECKING:
    import polars as pl

    from tallygram.runs.run import Run
    from tallygram.runs.statistics.measure import Measured

_SLICED = text("run_id system slice")

TABLES = {
    "confusion": _SLICED | text("gold pred") | whole("count"),
    "classes": _SLICED
    | text("label")
    | whole("support tp fp fn tn")
    | real("precision recall f1 specificity accuracy fbeta"),
    "spans": _SLICED | text("mode label") | whole("support tp fp fn") | real("precision recall f1"),
    "span_confusion": _SLICED | text("gold pred outcome") | whole("count"),
    "calibration": _SLICED | real("low high count mean_prob positive_rate"),
    "comparisons": text("run_id baseline system slice metric")
    | real("baseline_value value difference ci_low ci_high p_value")
    | whole("n fixed broken"),
    "changes": text("run_id baseline system id metric")
    | real("baseline_value value difference")
    | text("gold baseline_pred pred"),
    "word_errors": text("run_id system op gold pred") | whole("count"),
    "alignments": text("run_id system id") | whole("position") | text("op gold pred"),
    "bleu_words": text("run_id system id") | whole("reference") | text("words"),
    "ngram_gains": text("run_id baseline system")
    | whole("n")
    | text("ngram")
    | whole("baseline_matches matches"),
    "word_f1": text("run_id system frequency")
    | whole("reference_words words matches")
    | real("precision recall f1"),
    "agreement": text("run_id metric level") | real("pearson spearman kendall") | whole("n"),
    "unmatched": text("run_id system id reason detail") | whole("line") | text("gold pred"),
}


class ComparisonKind(RunKind):
    name, title = "compare", "Comparison"
    template, section = "evaluation.html", "evaluation.output.page:evaluation_section"
    notebook_views = (
        ("classes", "system|label|support|precision|recall|f1"),
        ("comparisons", ".*"),
    )

    def notebook_grids(self, scan: Scan) -> list[str]:
        from tallygram.evaluation.output.confusion import notebook_matrices

        return notebook_matrices(scan)


class EvaluationKind(ComparisonKind):
    competes = True

    def __init__(self, name: str, title: str, settings: type[EvalSettings]) -> None:
        self.name, self.title, self.settings = name, title, settings

    def built_in_metrics(self) -> Sequence[Metric]:
        from tallygram.evaluation.evaluators import built_in_metrics

        return built_in_metrics(self.name)

    def leading_metric(self, run: "Run") -> str | None:
        named = run.settings.get("score_column") or run.settings.get("functions")
        if named:
            return str(named[0])
        of_answers = run.settings.get("extract") or "majority_accuracy" in run.metrics
        return "accuracy" if self.name == "labels" and of_answers else None

    def slice_details(self, run: "Run") -> list[str]:
        rate = next((name for name in ("wer", "cer") if name in run.metrics), None)
        names = (f"{rate}_{edits}" for edits in ("substitutions", "deletions", "insertions"))
        return [name for name in names if name in run.metrics]

    def signature_for(self, run: "Run", metric: str) -> str:
        if run.gold_lists and self.name == "labels" and run.settings.get("extract"):
            # Sets of answers are no samples, which earlier releases took for sets.
            return f"{run.signature}|lists:sets"
        if metric.startswith("rougeLsum"):
            return run.signature
        # How sentences are found decides ROUGE-Lsum alone.
        return re.sub(r"\|split:\w+", "", run.signature)

    def citations(self, run: "Run", scan: Scan) -> dict[str, str]:
        from tallygram.evaluation.output.citing import sacrebleu_signatures

        return sacrebleu_signatures(run, scan) if self.name == "text" else {}

    def measured(self, run: "Run", examples: "pl.LazyFrame") -> "Measured":
        from tallygram.evaluation.evaluators import evaluator_for

        return evaluator_for(self.settings.restored(run.settings)).fitted([examples])


EVALUATIONS = {
    kind.name: kind
    for kind in (
        EvaluationKind("labels", "Label evaluation", LabelSettings),
        EvaluationKind("text", "Text evaluation", TextSettings),
        EvaluationKind("tags", "Tag evaluation", TagSettings),
        EvaluationKind("scores", "Evaluation of scores", ReadyScoreSettings),
    )
}
KINDS = [*EVALUATIONS.values(), ComparisonKind()]
