"""Compiling every kernel, by small jobs that take the ways of large ones.

Numba compiles for the types that it is called with, which only real calls are sure to give.
"""

import warnings
from itertools import product
from pathlib import Path

from tallygram import api
from tallygram.command.compiling import compiling_everything
from tallygram.command.errors import TallygramWarning
from tallygram.store.cache import scratch_folder

_WORDS = ("The red", "A grey", "One old"), ("fox", "hen,", "ferry"), ("runs off now.", "is here.")


def warm_kernels() -> None:
    with scratch_folder() as scratch, compiling_everything(), warnings.catch_warnings():
        warnings.simplefilter("ignore", TallygramWarning)
        run_small_jobs(scratch)
        for tokenizer in ("unicode", "whitespace"):
            api.train(["the red fox"], tokenizer=tokenizer).log10_prob("the fox")


def run_small_jobs(folder: Path) -> dict[str, object]:
    """Returns each one's result."""
    # The folder's name keeps these texts out of the cache, where their work would be found done.
    texts = [" ".join(words) for words in product(*_WORDS)] + [folder.name]
    return _use_models(texts, folder) | _evaluate(texts) | _work_on_corpus(texts)


def _use_models(texts: list[str], folder: Path) -> dict[str, object]:
    results: dict[str, object] = {}
    for tokenizer in ("unicode", "whitespace"):
        model = api.train(texts, order=3, tokenizer=tokenizer)
        api.export(model, folder / "model.arpa")
        results[f"{tokenizer} export"] = len((folder / "model.arpa").read_bytes())
        results[f"{tokenizer} perplexity"] = api.score(model, texts)["perplexity"]
    return results


def _evaluate(texts: list[str]) -> dict[str, object]:
    systems = {"first": texts[1:-1], "second": texts[:0:-1][1:]}
    metrics = ["rouge", "bleu", "chrf++", "ter", "wer"]
    report = api.evaluate_text(gold=texts[:-2], systems=systems, metrics=metrics)
    return {"text metrics": report.metrics["system", "metric", "value"].rows()}


def _work_on_corpus(texts: list[str]) -> dict[str, object]:
    pages = [" ".join(texts[first : first + 12]) for first in range(6)] + texts[-1:]
    return {
        "clean": api.clean(pages, rule={"min_words": 2})["dropped_by_reason"],
        "dedup": api.dedup(pages, near=0.7)["dropped"],
        "count": api.count(texts).info()["rows"],
        "trace": api.trace(api.index(texts), pages)["longest_copy"],
    }
