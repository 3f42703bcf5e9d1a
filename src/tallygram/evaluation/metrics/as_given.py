"""Metrics that, like their published tools, take the text as given by default."""

from collections.abc import Iterator

import polars as pl

from tallygram.evaluation.metrics.pairs import Pairs, TextMetric


class AsGiven(TextMetric):
    @property
    def lowers_case(self) -> bool:
        return self.settings.lowercase

    def signature(self) -> dict[str, str]:
        return {"normalize": "nfc" if self.settings.normalize else "none"}

    def texts(self, pairs: Pairs) -> pl.Series:
        texts = pairs.texts.str.normalize("NFC") if self.settings.normalize else pairs.texts
        return texts.str.to_lowercase() if self.lowers_case else texts

    def hints(self, sample: pl.Series) -> Iterator[str]:
        changed = (sample.str.normalize("NFC") != sample).any()
        if changed and not (self.settings.normalize or "arabic" in self.settings.folds):
            yield (
                "some text is not in Unicode's composed form, and BLEU, chrF, TER and SQuAD's "
                "metrics count that as a difference; --normalize applies NFC"
            )
