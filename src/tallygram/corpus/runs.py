"""The kinds of run that corpus work stores, and their tables."""

from collections.abc import Sequence

from tallygram.runs.kinds import RunKind
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.tables import real, text, whole

TABLES = {
    "documents": text("run_id file")
    | whole("line")
    | text("group")
    | whole("tokens oov")
    | real("perplexity cross_entropy_difference")
    | text("bucket dropped"),
    "cuts": text("run_id group")
    | whole("read kept dropped empty head middle tail")
    | real("head_cut middle_cut min_kept max_kept"),
    "histogram": text("run_id group") | real("low high") | whole("kept dropped"),
    "dropped_texts": text("run_id file")
    | whole("line")
    | text("group dropped")
    | real("score")
    | text("text detail"),
    "steps": text("run_id command input output")
    | whole("read kept dropped words_read words_kept words_dropped words_removed"),
    "reasons": text("run_id dropped") | whole("documents words"),
    "rule_histograms": text("run_id rule") | real("limit low high") | whole("passed failed"),
    "languages": text("run_id language") | whole("documents"),
    "removed_lines": text("run_id text") | whole("count"),
    "corpora": text("run_id corpus")
    | whole("cluster documents empty words vocabulary")
    | real("mean_length perplexity"),
    "drift": text("run_id baseline corpus")
    | real("cosine tfidf_cosine oov_rate length_wasserstein perplexity_wasserstein"),
    "changed_ngrams": text("run_id baseline corpus")
    | whole("n")
    | text("ngram")
    | whole("baseline_count count")
    | real("log2_ratio log_likelihood"),
    "linkage": text("run_id") | whole("cluster first second") | real("distance") | whole("size"),
}

# Their formulas are the queries in sql/corpus.
DRIFT_METRICS = (
    Metric("cosine", "higher", "fraction", headline=True),
    Metric("tfidf_cosine", "higher", "fraction"),
    Metric("oov_rate", "lower", "fraction", headline=True),
    Metric("length_wasserstein", "lower", "unbounded", headline=True),
    Metric("perplexity_wasserstein", "lower", "unbounded", headline=True),
)


class CleaningKind(RunKind):
    """One step of an account."""

    title, template = "Cleaning", "account.html"
    section = "corpus.output.account:step_section"
    shown_before = "corpus.account:earlier_steps"

    def __init__(self, name: str) -> None:
        self.name = name


class DriftKind(RunKind):
    name, title = "drift", "Drift"
    template, section = "drift.html", "corpus.output.drift:drift_section"

    def built_in_metrics(self) -> Sequence[Metric]:
        return DRIFT_METRICS


KINDS = [*map(CleaningKind, ("clean", "filter", "dedup", "decontaminate")), DriftKind()]
