"""N-gram language models and NLP evaluation, as Parquet tables that SQL can query."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tallygram.command.errors import GateError, InputError, TallygramError, TallygramWarning
from tallygram.command.version import VERSION

if TYPE_CHECKING:
    from tallygram.api import (
        Counts,
        Index,
        Model,
        Report,
        VectorSet,
        ablate,
        check,
        classify,
        clean,
        cloze,
        compare,
        connect,
        count,
        decontaminate,
        dedup,
        drift,
        evaluate_labels,
        evaluate_scores,
        evaluate_tags,
        evaluate_text,
        export,
        filter,
        find,
        generate,
        import_arpa,
        index,
        leaderboard,
        load,
        mix,
        overlap,
        pairs,
        predict,
        prune,
        rescore,
        score,
        smooth,
        trace,
        train,
        vectors,
    )

__version__ = VERSION
__all__ = [
    "Counts",
    "GateError",
    "Index",
    "InputError",
    "Model",
    "Report",
    "TallygramError",
    "TallygramWarning",
    "VectorSet",
    "ablate",
    "check",
    "classify",
    "clean",
    "cloze",
    "compare",
    "connect",
    "count",
    "decontaminate",
    "dedup",
    "drift",
    "evaluate_labels",
    "evaluate_scores",
    "evaluate_tags",
    "evaluate_text",
    "export",
    "filter",
    "find",
    "generate",
    "import_arpa",
    "index",
    "leaderboard",
    "load",
    "mix",
    "overlap",
    "pairs",
    "predict",
    "prune",
    "rescore",
    "score",
    "smooth",
    "trace",
    "train",
    "vectors",
]


def __getattr__(name: str) -> Any:
    # The engines load on first use, so that `--help` never waits for them.
    if name in __all__:
        return getattr(import_module("tallygram.api"), name)
    raise AttributeError(f"module 'tallygram' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
