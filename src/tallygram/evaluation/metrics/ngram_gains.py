"""The rows of the view `ngram_gains` in which two systems differ, counted with arrays.

A page cannot wait for the view's query, which spells out every n-gram of every system. Here only
those of the references get numbers, and the others are looked up one word at a time.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from tallygram.evaluation.metrics.pairs import Places, bounds_of
from tallygram.text.tokens import Tokens, tokenize_by_chunk

_ORDERS = range(1, 5)


def differing_ngrams(texts: pl.DataFrame, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """`texts` are rows of `bleu_words` with small numbers as ids. A pair's baseline comes first."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    examples = {name: texts.filter(system=name)["id"].to_numpy() for name in names}
    texts = texts.filter(pl.col("words") != "")
    tokens = tokenize_by_chunk(texts["words"], lambda word: word.str.split(" "), compiled=True)
    found = []
    for n, ngrams, example, matches in _clipped_matches(texts, tokens, names):
        spelled = ngrams.unique(maintain_order=True)
        number = ngrams.cast(pl.Enum(spelled)).to_physical().to_numpy()
        for baseline, system in pairs:
            shared = np.isin(example, examples[system])
            before, after = (
                np.bincount(number, matches[name] * shared).astype(np.int64)
                for name in (baseline, system)
            )
            rows = pl.DataFrame({"ngram": spelled, "baseline_matches": before, "matches": after})
            found.append(rows.filter(before != after).with_columns(system=pl.lit(system), n=n))
    return pl.concat(found)


def _clipped_matches(
    texts: pl.DataFrame, tokens: Tokens, names: Sequence[str]
) -> Iterator[tuple[int, pl.Series, Places, dict[str, Places]]]:
    """For each order: its references' n-grams, their examples, and each system's matches."""
    # Systems count up from 0, and references down from -1.
    system = pl.col("system").replace_strict(names, range(len(names)), default=len(names))
    source = texts.select(pl.coalesce(-pl.col("reference"), system)).to_series().to_numpy()
    source = np.repeat(source, tokens.lengths)
    ends = np.repeat(bounds_of(tokens.lengths)[1:], tokens.lengths)
    # Each n-gram's last word, and the number of what comes before: at first, of its example.
    last = np.arange(len(source))
    prefix = np.repeat(texts["id"].to_numpy().astype(np.int64), tokens.lengths)
    example, ngrams = np.arange(prefix.max(initial=0) + 1), pl.Series(dtype=pl.String)
    for n in _ORDERS:
        keys = prefix * len(tokens.words) + tokens.ids[last]
        known = np.unique(keys[source[last] < 0])
        places = np.searchsorted(known, keys)
        is_known = np.append(known, -1)[places] == keys
        last, places = last[is_known], places[is_known]
        sources, most = source[last], np.zeros(len(known), np.int64)
        # An n-gram counts at most as often as one of the example's references has it.
        for reference in range(sources.min(initial=0), 0):
            most = np.maximum(most, np.bincount(places[sources == reference], minlength=len(most)))
        matches = {
            name: np.minimum(most, np.bincount(places[sources == number], minlength=len(most)))
            for number, name in enumerate(names)
        }
        shorter, word = np.divmod(known, len(tokens.words))
        words = tokens.words.gather(word)
        ngrams = words if n == 1 else ngrams.gather(shorter) + " " + words
        example = example[shorter]
        yield n, ngrams, example, matches
        goes_on = last + 1 < ends[last]
        last, prefix = last[goes_on] + 1, places[goes_on]
