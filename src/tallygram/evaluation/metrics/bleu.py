"""BLEU (Papineni et al., 2002) with sacreBLEU's defaults: four orders, mteval's smoothing."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
import pyarrow as pa

from tallygram.evaluation.metrics import match_kernels as kernels
from tallygram.evaluation.metrics.bleu_tokenizers import bleu_tokens, sentencepiece_tokens
from tallygram.evaluation.metrics.pairs import AsGiven, Pairs, bounds_of
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Summed, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.arabic import fold_arabic
from tallygram.text.tokens import Tokens

_ORDERS = range(1, 5)
# The commas and stops of Arabic, Indic, Armenian and Ethiopic text, where they touch a word.
_ATTACHED_PUNCTUATION = r"[\p{L}\p{M}][\u060C\u061B\u061F\u06D4\u0964\u0965\u0589\u1362-\u1367]"
_STATISTICS = {
    "length": pl.col("bleu_length"),
    "reference": pl.col("bleu_reference_length"),
    **{f"matches{n}": pl.col(f"bleu_matches_{n}") for n in _ORDERS},
    **{f"total{n}": (pl.col("bleu_length") - n + 1).clip(0) for n in _ORDERS},
}


class Bleu(AsGiven):
    example_score = "bleu"
    declarations = (
        Metric("bleu", "higher", "0-100", headline=True),
        Metric("bleu_brevity_penalty", "higher", "fraction"),
        Metric("bleu_length_ratio", None, "unbounded"),
    )

    @property
    def tokenizer(self) -> str:
        return self.settings.bleu_tokenizer or "13a"

    def signature(self) -> dict[str, str]:
        case = "lower-case" if self.lowers_case else "mixed-case"
        return super().signature() | {"bleu": f"{self.tokenizer},{case},exp"}

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        tokens = self._tokens(self.texts(pairs))
        lengths, firsts = tokens.lengths, pairs.first_refs
        preds = pairs.preds[firsts[:-1]]
        matches = kernels.clipped_matches(
            tokens.ids.view(np.int32), bounds_of(lengths), preds, firsts[:-1], firsts[1:], 4
        )
        # The reference nearest in length, and the shorter of two as near.
        gap = lengths[pairs.refs] - lengths[pairs.preds]
        nearest = pairs.best(-(np.abs(gap) + 0.5 * (gap > 0)))
        counts = pl.DataFrame(
            {
                "bleu_length": lengths[preds],
                "bleu_reference_length": lengths[nearest],
                **{f"bleu_matches_{n}": matches[:, n - 1] for n in _ORDERS},
            }
        )
        own = {column.name: column.to_numpy() for column in counts.select(**_STATISTICS)}
        return counts.insert_column(0, pl.Series("bleu", _bleu(own, sentence=True)["bleu"]))

    def words(self, texts: pl.Series) -> pl.Series:
        """Stored texts as the words that were counted, with one space between them."""
        if "arabic" in self.settings.folds:
            texts = fold_arabic(texts)
        tokens = self._tokens(self.prepared(texts))
        flat = tokens.words.gather(tokens.ids).to_arrow()
        lists = pa.LargeListArray.from_arrays(bounds_of(tokens.lengths), flat)
        return pl.Series(lists).list.join(" ")

    def _tokens(self, texts: pl.Series) -> Tokens:
        if self.settings.sentencepiece:
            return sentencepiece_tokens(texts, self.settings.sentencepiece)
        return bleu_tokens(texts, self.tokenizer)

    def measure(self) -> Measure:
        return Summed(_STATISTICS, _bleu, factors=frozenset({"bleu_brevity_penalty"}))

    def hints(self, sample: pl.Series) -> Iterator[str]:
        yield from super().hints(sample)
        if self.tokenizer == "13a" and sample.str.contains(_ATTACHED_PUNCTUATION).any():
            yield (
                "BLEU's 13a tokenizer, which published figures use, leaves this script's commas "
                "and stops on their words; --bleu-tokenizer intl splits them off"
            )

    def caveats(self, examples: pl.LazyFrame) -> Iterator[str]:
        if not examples.select((pl.col("bleu_length") >= len(_ORDERS)).any()).collect().item():
            yield (
                "BLEU is 0, as in sacreBLEU, because it needs 4-grams and no prediction has 4 "
                "tokens; for texts this short use --metrics chrf or exact_match"
            )


def _bleu(sums: Mapping[str, Floats], sentence: bool = False) -> Figures:
    """Compute BLEU. A `sentence` is scored by the orders that it is long enough to have."""
    matches = np.stack([sums[f"matches{n}"] for n in _ORDERS], axis=1)
    totals = np.stack([sums[f"total{n}"] for n in _ORDERS], axis=1)
    # Each order without a match gets half the credit of the last such order.
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    orders = np.count_nonzero(totals, axis=1)
    mean_log = ratio(np.log(ratio(smoothed, totals, 1)).sum(axis=1), orders, 0)
    shortfall = ratio(sums["reference"], sums["length"], np.inf)
    brevity = np.where(sums["length"] < sums["reference"], np.exp(np.minimum(1 - shortfall, 0)), 1)
    scored = matches.any(axis=1) & (sentence | (orders == len(_ORDERS)))
    return {
        "bleu": np.where(scored, 100 * brevity * np.exp(mean_log), 0),
        "bleu_brevity_penalty": brevity,
        "bleu_length_ratio": ratio(sums["length"], sums["reference"]),
    }
