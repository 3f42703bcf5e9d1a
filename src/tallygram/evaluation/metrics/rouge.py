"""ROUGE-N, L and Lsum (Lin, 2004), as rouge-score computes them. A corpus gets the plain mean."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tallygram.evaluation.metrics import match_kernels as kernels
from tallygram.evaluation.metrics.pairs import Pairs, Places, TextMetric, bounds_of
from tallygram.evaluation.metrics.words import words_hints, words_of, words_signature
from tallygram.runs.statistics.measure import Floats, Measure, means, ratio
from tallygram.runs.statistics.metric import Metric
from tallygram.text.prose import break_sentences


class Rouge(TextMetric):
    declarations = tuple(
        Metric(f"rouge{kind}_{part}", "higher", "fraction", headline=part == "f")
        for kind in (*"123456789L", "Lsum")
        for part in "prf"
    )

    def signature(self) -> dict[str, str]:
        return words_signature(self.settings) | {"split": self.settings.split or "lines"}

    @property
    def example_score(self) -> str:
        types = self.settings.rouge_types
        return "rougeL_f" if "rougeL" in types else f"{types[0]}_f"

    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        columns: dict[str, Floats] = {}
        for name, hits, sizes in self._hits(pairs):
            p, r = (ratio(hits, sizes[side], 0) for side in (pairs.preds, pairs.refs))
            f = ratio(2 * p * r, p + r, 0)
            best = pairs.best(f)
            columns |= {f"{name}_p": p[best], f"{name}_r": r[best], f"{name}_f": f[best]}
        return pl.DataFrame(columns)

    def measure(self) -> Measure:
        names = [f"{name}_{part}" for name in self.settings.rouge_types for part in "prf"]
        return means({name: pl.col(name) for name in names})

    def hints(self, sample: pl.Series) -> Iterator[str]:
        return words_hints(sample, self.settings)

    def _hits(self, pairs: Pairs) -> Iterator[tuple[str, Places, Places]]:
        """For each type: each pair's overlap, and each text's size."""
        texts = break_sentences(pairs.texts) if self.settings.split == "sentences" else pairs.texts
        lines = texts.str.split("\n")
        tokens = words_of(lines.explode(), self.settings)
        ids, words = tokens.ids.view(np.int32), len(tokens.words)
        sentence_bounds = bounds_of(tokens.lengths)
        sentences = bounds_of(lines.list.len().to_numpy())
        bounds = sentence_bounds[sentences]
        lengths, refs, preds = np.diff(bounds), pairs.refs, pairs.preds

        orders = {name: int(name[-1]) for name in self.settings.rouge_types if name[-1].isdigit()}
        if orders:
            matches = kernels.clipped_matches(
                ids, bounds, preds, refs, refs + 1, max(orders.values())
            )
        for name in self.settings.rouge_types:
            if name in orders:
                yield name, matches[:, orders[name] - 1], np.maximum(lengths - orders[name] + 1, 0)
                continue
            pairs.refuse_huge(lengths, name, "words")
            if name == "rougeL":
                hits = kernels.lcs_lengths(ids, bounds, refs, preds, words)
            else:
                hits = kernels.union_lcs_hits(ids, sentence_bounds, sentences, refs, preds, words)
            yield name, hits, lengths
