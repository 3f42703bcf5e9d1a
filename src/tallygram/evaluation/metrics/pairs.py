"""A batch of predictions with their references, and what a text metric does with one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.evaluator import Scored
from tallygram.evaluation.settings.text import TextSettings
from tallygram.runs.statistics.measure import Floats, Measure
from tallygram.runs.statistics.metric import Metric

Places = NDArray[np.int64]

# The product of two texts' lengths that LCS and edit distances accept: 63,000 tokens each.
MOST_ALIGNMENT_CELLS = 4_000_000_000


@dataclass(frozen=True)
class Pairs:
    """Each reference makes a pair with its example's prediction."""

    ids: pl.Series  # for each example
    texts: pl.Series  # all references, then a prediction for each example
    first_refs: Places  # for each example, and one past the last
    missing: NDArray[np.bool_]  # for each example: whether it has no prediction

    @classmethod
    def of(cls, examples: pl.DataFrame) -> "Pairs":
        references = examples["references"]
        texts = pl.concat([references.explode(), examples["pred"].fill_null("")])
        first_refs = bounds_of(references.list.len().to_numpy())
        return cls(examples["id"], texts, first_refs, examples["pred"].is_null().to_numpy())

    @property
    def refs(self) -> Places:
        """For each pair, its reference's place in `texts`."""
        return np.arange(self.first_refs[-1])

    @property
    def example_of_pair(self) -> Places:
        return np.repeat(np.arange(len(self.ids)), np.diff(self.first_refs))

    @property
    def preds(self) -> Places:
        """For each pair, its prediction's place in `texts`."""
        return self.example_of_pair + len(self.refs)

    def texts_of(self, places: Places) -> list[str]:
        return self.texts.gather(places).to_list()

    def rewritten(self, rewrite: Callable[[pl.Series], pl.Series]) -> "Pairs":
        return replace(self, texts=rewrite(self.texts))

    def best(self, scores: Floats) -> Places:
        """For each example, its pair with the highest score. The first wins a tie."""
        if len(scores) == len(self.ids):
            return self.refs
        return np.lexsort((-scores, self.example_of_pair))[self.first_refs[:-1]]

    def refuse_huge(self, lengths: Places, metric: str, unit: str) -> None:
        """Stop at a pair that is too long to align. `lengths` has one for each text."""
        cells = lengths[self.refs] * lengths[self.preds]
        if cells.max(initial=0) > MOST_ALIGNMENT_CELLS:
            pair = cells.argmax()
            raise InputError(
                f"example {self.ids[int(self.example_of_pair[pair])]!r} is too long for {metric}: "
                f"{lengths[pair]:,} by {lengths[self.preds[pair]]:,} {unit}, where the limit on "
                f"their product is {MOST_ALIGNMENT_CELLS:,}; cut it into shorter examples"
            )


def bounds_of(lengths: NDArray[np.integer]) -> Places:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


class TextMetric(ABC):
    # Every metric that its measure may give.
    declarations: ClassVar[tuple[Metric, ...]]

    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings

    @abstractmethod
    def signature(self) -> dict[str, str]: ...

    @property
    @abstractmethod
    def example_score(self) -> str:
        """The column of `statistics` that ranks examples."""

    @abstractmethod
    def statistics(self, pairs: Pairs) -> pl.DataFrame:
        """A row for each example."""

    def scored(self, pairs: Pairs) -> Scored:
        """The same, with what else was counted on the way."""
        return Scored(self.statistics(pairs))

    @abstractmethod
    def measure(self) -> Measure: ...

    def hints(self, sample: pl.Series) -> Iterator[str]:
        """Warnings, from a sample of the references and predictions."""
        return iter(())

    def caveats(self, examples: pl.LazyFrame) -> Iterator[str]:
        """Warnings, from the scored examples."""
        return iter(())


class AsGiven(TextMetric):
    @property
    def lowers_case(self) -> bool:
        return self.settings.lowercase

    def signature(self) -> dict[str, str]:
        return {"normalize": "nfc" if self.settings.normalize else "none"}

    def texts(self, pairs: Pairs) -> pl.Series:
        return self.prepared(pairs.texts)

    def prepared(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.normalize("NFC") if self.settings.normalize else texts
        return texts.str.to_lowercase() if self.lowers_case else texts

    def hints(self, sample: pl.Series) -> Iterator[str]:
        changed = (sample.str.normalize("NFC") != sample).any()
        if changed and not (self.settings.normalize or "arabic" in self.settings.folds):
            yield (
                "some text is not in Unicode's composed form, and BLEU, chrF, TER and SQuAD's "
                "metrics count that as a difference; --normalize applies NFC"
            )
