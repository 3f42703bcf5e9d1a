"""The kinds of run that measure a model, and their tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tallygram.runs.kinds import RunKind
from tallygram.runs.statistics.metric import Metric
from tallygram.runs.tables import real, text, whole

if TYPE_CHECKING:
    from tallygram.runs.run import Run

TABLES = {
    "ablation": text("run_id variant smoothing left_out")
    | whole("order max_vocab min_count vocabulary ngrams")
    | real("perplexity change"),
    "worst_lines": text("run_id file")
    | whole("line tokens oov")
    | real("perplexity")
    | text("text"),
    "unknown_words": text("run_id word") | whole("count"),
}

# A model can improve any of these by knowing fewer words.
VOCABULARY_DEPENDENT = (
    Metric("perplexity", "lower", "unbounded", headline=True),
    Metric("cross_entropy", "lower", "unbounded"),
    Metric("perplexity_without_oov", "lower", "unbounded"),
)
# These compare across vocabularies, since the bits include the spelling of unknown words.
SIDE_BY_SIDE = (
    Metric("bits_per_byte", "lower", "unbounded", headline=True),
    Metric("oov_rate", "lower", "fraction", headline=True),
)
SCORE_METRICS = (
    *VOCABULARY_DEPENDENT,
    *SIDE_BY_SIDE,
    Metric("top_k_accuracy", "higher", "fraction"),
)

# The settings that decide what text is found in a file, with the values that change nothing.
_READING = {
    "split": "lines",
    "text_column": None,
    "input_format": None,
    "encoding": None,
    "delimiter": None,
    "quotes": None,
    "no_header": False,
    "skip_titles": False,
    "sheet": None,
}


def _spelled(setting: Any) -> str:
    """Several columns are a tuple in a new run, and a list in a stored one."""
    return "+".join(setting) if isinstance(setting, list | tuple) else str(setting)


class ScoreKind(RunKind):
    name, title = "score", "Perplexity"
    template, section = "score.html", "lm.output.sections:score_section"
    competes = True

    def built_in_metrics(self) -> Sequence[Metric]:
        return SCORE_METRICS

    def full_signature(self, signature: str, settings: Mapping[str, Any]) -> str:
        chosen = (
            name for name, usual in _READING.items() if settings.get(name) not in (None, usual)
        )
        parts = [f"|{name}:{_spelled(settings[name])}" for name in chosen]
        return signature + "".join(part for part in parts if part not in signature)

    def signature_for(self, run: "Run", metric: str) -> str:
        # A neural model is named in the signature, but its figures compare with its successor's.
        unneeded = {"model"}
        if metric != "bits_per_byte":
            unneeded |= {"bytes", "unknown"}  # these two define bits per byte, and nothing else
        parts = [part for part in run.signature.split("|") if part.split(":")[0] not in unneeded]
        if metric == "top_k_accuracy":
            parts.append(f"top_k:{run.settings['top_k']}")
        return "|".join(parts)

    def ranks_apart(self, run: "Run", metric: str, figures: Mapping[str, float]) -> object:
        """The share of unknown words, for a figure that a model improves by knowing fewer."""
        unspelled = metric == "bits_per_byte" and "unknown:spelled" not in run.signature
        if unspelled or run.metrics[metric] in VOCABULARY_DEPENDENT:
            return figures.get("oov_rate")
        return None


class AblationKind(RunKind):
    name, title = "ablate", "Ablation"
    template, section = "ablate.html", "lm.output.sections:ablation_section"
    notebook_views = (("ablation", ".*"),)


KINDS = [ScoreKind(), AblationKind()]
