"""What a reader needs to know of a metric by its name."""

from collections.abc import Iterable

_LOWER_IS_BETTER = (
    *("wer", "cer", "levenshtein", "hamming", "log_loss", "brier", "calibration_error"),
    *("token_errors", "perplexity", "cross_entropy", "bits_per_byte", "oov", "length_wasserstein"),
)
_HEADLINES = (
    *("span_f1", "strict_span_f1", "accuracy", "f1", "macro_f1", "samples_f1", "roc_auc", "mcc"),
    *("rouge1_f", "rouge2_f", "rougeL_f", "rougeLsum_f", "bleu", "chrf", "chrf++", "wer", "cer"),
    *("exact_match", "levenshtein", "hamming", "cosine", "soft_cosine", "perplexity", "oov_rate"),
    *("length_wasserstein", "perplexity_wasserstein"),
)


def lower_is_better(metric: str) -> bool:
    return metric.startswith(_LOWER_IS_BETTER)


def headline_metrics(metrics: Iterable[str], most: int = 6) -> list[str]:
    present = list(dict.fromkeys(metrics))
    usual = [name for name in _HEADLINES if name in present]
    return (usual or [name for name in present if not name.endswith(("_p", "_r"))])[:most]
