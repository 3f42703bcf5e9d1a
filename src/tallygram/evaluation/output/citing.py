"""sacreBLEU's signatures, by which papers say how BLEU, chrF and TER were computed."""

import polars as pl

from tallygram.evaluation.settings.text import SACREBLEU_TOKENIZERS, TextSettings
from tallygram.runs.kinds import Scan
from tallygram.runs.run import Run

# The release whose figures and signatures the tests find equal to ours.
_SACREBLEU_VERSION = "2.6.0"


def sacrebleu_signatures(run: Run, scan: Scan) -> dict[str, str]:
    """Give each metric's signature.

    One names sacreBLEU's version only if sacreBLEU gives that figure from the same files. Any
    other lists what we did besides, and names our version.
    """
    settings = TextSettings.restored(run.settings)
    case = "lc" if settings.lowercase else "mixed"
    tokenizer = settings.bleu_tokenizer or "13a"
    fields = {
        "bleu": f"case:{case}|eff:no|tok:{tokenizer}|smooth:exp",
        "chrf": f"case:{case}|eff:yes|nc:6|nw:0|space:no",
        "chrf++": f"case:{case}|eff:yes|nc:6|nw:2|space:no",
        "ter": "case:lc|tok:tercom|norm:no|punct:yes|asian:no",
    }
    if not settings.uses(fields):
        return {}
    references, signatures = _reference_count(scan("examples")), {}
    for metric in (name for name in settings.metrics if name in fields):
        steps = _further_steps(run, settings, metric)
        is_ours = steps or (metric == "bleu" and tokenizer not in SACREBLEU_TOKENIZERS)
        version = f"tallygram-{run.tallygram_version}" if is_ours else _SACREBLEU_VERSION
        parts = f"nrefs:{references}", fields[metric], *steps, f"version:{version}"
        signatures[metric] = "|".join(parts)
    return signatures


def _reference_count(examples: pl.LazyFrame) -> str:
    counts = examples.select(pl.col("references").list.len().fill_null(1).unique()).collect()
    return str(counts.item()) if counts.height == 1 else "var"


def _further_steps(run: Run, settings: TextSettings, metric: str) -> list[str]:
    has_gaps = any(rows["missing"] for rows in run.rows.values())
    taken = {
        "extract:yes": settings.extract or settings.gold_extract,
        "markup:stripped": settings.strip_markup,
        "marks:removed": settings.marks_removed,
        "fold:arabic": "arabic" in settings.folds,
        "normalize:nfc": settings.normalize,
        "unspaced:split": metric == "ter" and settings.unspaced == "split",
        "missing:drop": settings.missing == "drop" and has_gaps,
    }
    return [step for step, is_taken in taken.items() if is_taken]
