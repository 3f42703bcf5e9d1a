"""Warnings of a query that would be slow, would miss zeros, or would find nothing."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tallygram.store.folders import COUNTS, kind_of, read_manifest
from tallygram.text.settings import SUBWORDS

_NEEDS_ZEROS = re.compile(
    r"(?i)\b(f?avg|mean|median|min|corr|lag|lead|(quantile|percentile|stddev|var|regr)\w*)\s*\("
)


def advice(folder: Path, query: str) -> Iterator[str]:
    tests = re.findall(r"(?i)\bngram\s*(=|i?like\b|in\b)\s*\(?\s*'((?:[^']|'')*)'", query)
    has_macro = re.search(r"(?i)\b(ngram|matching)\s*\(", query)
    if not ((tests or has_macro) and folder.is_dir() and kind_of(folder) in ("model", COUNTS)):
        return
    kind = str(kind_of(folder))
    manifest = read_manifest(folder, kind)
    settings = manifest["settings"]
    if "components" in manifest:
        yield f"{folder} is a mixture, which stores no n-grams of its own; query one of its models"
        return
    if kind == "model" and any(settings.get("prune") or ()):
        yield f"{folder} is pruned, so it lacks rare n-grams; `tallygram find` counts them all"
    for test, written in tests:
        phrase = written.replace("''", "'")
        words = phrase.split() if "like" in test.lower() else _tokens(settings, phrase)
        if len(words) > settings["order"]:
            yield (
                f"{phrase!r} is longer than the order of {folder}, {settings['order']}, so no row "
                "has it; `tallygram find` counts a phrase of any length"
            )
        elif words != phrase.split():
            yield f"no row has {phrase!r}, since {folder} spells it {' '.join(words)!r}"
    on_counts = kind == COUNTS and re.search(r"(?i)\bcounts\b", query)
    if tests and on_counts and _NEEDS_ZEROS.search(query):
        test, written = tests[0]
        example = "a phrase" if "like" in test.lower() else written
        yield (
            "`counts` has no row for a source that lacks the n-gram, so an average over its rows "
            f"is too high; `from trend('{example}')` has the zeros"
        )
    if tests and kind == "model" and re.search(r"(?i)\bngrams\b", query):
        test, written = tests[0]
        macro = f"ngram('{written}')" if test == "=" else "matching('as * as')"
        yield f"a filter on `ngram` reads every n-gram; `from {macro}` answers at once"


def _tokens(settings: dict[str, Any], phrase: str) -> list[str]:
    tokenizer = settings["tokenizer"]
    if tokenizer in ("whitespace", "char") or tokenizer.startswith(SUBWORDS):
        return phrase.split()
    # Imported here, so that other queries do not wait for Polars.
    import polars as pl

    from tallygram.text.tokenizers import tokenizer_of

    return list(tokenizer_of(settings).cut(pl.Series([phrase]))[0])
