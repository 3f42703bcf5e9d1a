"""Translation edit rate, with sacreBLEU's defaults: lower case, and words between spaces."""

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics import ter_kernels
from tallygram.evaluation.metrics.folding import spaced_out, unspaced_signature
from tallygram.evaluation.metrics.pairs import AsGiven, Pairs, Places, bounds_of
from tallygram.runs.statistics.measure import Floats, Measure, Summed, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.tokens import split_words

# The search takes a few seconds for a pair of this length.
_MOST_WORDS = 10_000


class Ter(AsGiven):
    example_score = "ter"
    declarations = (Metric("ter", "lower", "0-100", headline=True),)

    def signature(self) -> dict[str, str]:
        own = {"ter": "tercom,lower-case,punctuation"}
        return super().signature() | own | unspaced_signature(self.settings)

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        words = split_words(spaced_out(self.texts(pairs).str.to_lowercase(), self.settings))
        lengths, firsts = words.lengths, pairs.first_refs[:-1]
        longer = np.maximum(lengths[pairs.refs], lengths[pairs.preds])
        if longer.max(initial=0) > _MOST_WORDS:
            pair = longer.argmax()
            raise InputError(
                f"example {pairs.ids[int(pairs.example_of_pair[pair])]!r} is too long for ter: "
                f"{longer[pair]:,} words, where the limit is {_MOST_WORDS:,}; "
                "cut it into shorter examples"
            )
        counts = ter_kernels.edit_counts(
            words.ids.astype(np.int32), bounds_of(lengths), pairs.refs, pairs.preds
        )
        edits = np.minimum.reduceat(counts, firsts)
        length = np.add.reduceat(lengths[pairs.refs], firsts) / np.diff(pairs.first_refs)
        return pl.DataFrame(
            {"ter": _rate(edits, length), "ter_edits": edits, "ter_reference_length": length}
        )

    def measure(self) -> Measure:
        return Summed(
            {"edits": pl.col("ter_edits"), "length": pl.col("ter_reference_length")},
            lambda sums: {"ter": _rate(sums["edits"], sums["length"])},
        )


def _rate(edits: Floats | Places, length: Floats) -> Floats:
    """Edits per 100 words. Against empty references, any edit at all scores 100."""
    return 100 * np.where(length > 0, ratio(edits, length), edits > 0)
