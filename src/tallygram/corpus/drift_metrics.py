"""The metrics of one corpus against another. Their formulas are the queries in sql/corpus."""

from tallygram.runs.statistics.metric import Metric

DRIFT_METRICS = (
    Metric("cosine", "higher", "fraction", headline=True),
    Metric("tfidf_cosine", "higher", "fraction"),
    Metric("oov_rate", "lower", "fraction", headline=True),
    Metric("length_wasserstein", "lower", "unbounded", headline=True),
    Metric("perplexity_wasserstein", "lower", "unbounded", headline=True),
)
