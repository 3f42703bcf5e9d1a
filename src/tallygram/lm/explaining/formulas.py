"""Each smoothing's arithmetic for one n-gram, with every number named."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tallygram.lm.counting.levels import Floats
from tallygram.lm.model_tables import contexts_file, ngrams_file
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID


@dataclass(frozen=True)
class ContextCounts:
    model: StoredModel
    context: tuple[int, ...]  # in reading order

    @property
    def order(self) -> int:
        return len(self.context) + 1

    @property
    def discounts(self) -> list[float]:
        return list(self.model.manifest["discounts"][self.order - 1])

    def threshold(self, order: int) -> int:
        """N-grams of this order with at most this count were pruned."""
        thresholds = self.model.settings.get("prune") or [0]
        return int(thresholds[min(order, len(thresholds)) - 1])

    @cached_property
    def followers(self) -> pl.DataFrame:
        """`word`, `prob` and any `count` of the stored n-grams that begin with the context."""
        columns = [f"w{self.order}", "prob"]
        if self.model.has_counts:
            columns.append("count")
        rows = self._rows(ngrams_file(self.order, self._partition), columns)
        return rows.rename({columns[0]: "word"})

    def own(self, column: str) -> Any:
        """The context's `total` or `backoff`, or None if it is not stored."""
        return self._rows(contexts_file(self.order, self._partition), [column])[column].first()

    def of_word(self, column: str, word: int) -> Any:
        return self.followers.filter(word=word)[column].first()

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """For each word of the vocabulary."""
        counts = np.zeros(self.model.vocabulary.height, np.int64)
        counts[self.followers["word"].to_numpy()] = self.followers["count"].to_numpy()
        return counts

    @property
    def can_be_extended(self) -> bool:
        """Whether the model holds words that stand before the context."""
        return self.order < self.model.order and self.context[:1] != (BOS_ID,)

    def continuation_counts(self) -> NDArray[np.int64]:
        """For each word, how many distinct words stand before the context and it."""
        layout, longer, nearest_first = self.model.layout, self.order + 1, self.context[::-1]
        counts = np.zeros(self.model.vocabulary.height, np.int64)
        first, last = layout.find(nearest_first), layout.find((*nearest_first, len(counts)))
        for partition in {layout.holder(each, longer) for each in range(first, last + 1)}:
            rows = self._rows(ngrams_file(longer, partition), [f"w{longer}"], first_word=2)
            counts += np.bincount(rows.to_series().to_numpy(), minlength=len(counts))
        return counts

    def lower_probs(self) -> Floats:
        """Every word's probability after the context without its first word."""
        return Lookup(self.model).distribution(self.context[1:])

    @property
    def _partition(self) -> int:
        layout = self.model.layout
        return layout.holder(layout.find(self.context[::-1]), self.order)

    def _rows(self, file: str, columns: list[str], first_word: int = 1) -> pl.DataFrame:
        words = {f"w{place}": id for place, id in enumerate(self.context, first_word)}
        rows = self.model.read(file, [*words, *columns])
        return (rows.filter(**words) if words else rows).select(columns)


TERMS = {
    "count": "how often the word followed the context",
    "total": "how often any word followed the context",
    "continuations": "how many distinct words stood before the context and the word",
    "all_continuations": "the sum of those, over all words after the context",
    "followers": "how many distinct words followed the context",
    "n1": "how many words after the context have the count 1 (or 1 continuation); n2, 2; n3, more",
    "d1": "with d2 and d3, this order's discounts for those words",
    "discount": "what is taken from the word's count",
    "ratio": "the share of its count that Good-Turing leaves the word",
    "freed": "what Good-Turing takes from all words after the context, plus any spare",
    "spare": "one count set aside, since nothing after the context is discounted",
    "lower_unseen": "the lower order's probability of all words that never followed the context",
    "delta": "what is added to every count",
    "outcomes": "the vocabulary's words, </s> and <unk>",
    "stored": "the probability that the model stores for the n-gram",
    "backoff": "the weight that the context gives to the lower order",
    "lower": "the result of the order before",
}


@dataclass(frozen=True)
class Calculation:
    numbers: dict[str, float]
    # How some of the numbers follow from the others. The last is `prob`.
    formulas: dict[str, str]
    note: str | None = None


def calculate(seen: ContextCounts, word: int, lower: float) -> Calculation:
    smoothing = seen.model.settings["smoothing"]
    if smoothing in _FROM_TOTALS:
        return _FROM_TOTALS[smoothing](seen, word, lower)
    if not seen.model.has_counts or smoothing not in _FROM_ALL_COUNTS:
        return _as_stored(seen, word, lower)
    if seen.threshold(seen.order):
        return _after_pruning(seen, word, lower, _pruning(seen, seen.order))
    if not seen.counts.any():
        note = "the context was never seen"
        return Calculation({"lower": lower, "prob": lower}, {"prob": "lower"}, note)
    return _FROM_ALL_COUNTS[smoothing](seen, word, lower)


def _pruning(seen: ContextCounts, order: int) -> str:
    return f"{order}-grams with a count up to {seen.threshold(order)} were pruned"


def _as_stored(seen: ContextCounts, word: int, lower: float, loss: str = "") -> Calculation:
    note = f"{loss}, so the counts behind the stored numbers are incomplete" if loss else None
    stored = seen.of_word("prob", word)
    if stored is not None:
        counts = {}
        if seen.model.has_counts:
            counts = {"count": seen.of_word("count", word), "total": seen.own("total")}
        return Calculation(counts | {"stored": stored, "prob": stored}, {"prob": "stored"}, note)
    backoff = seen.own("backoff")
    absent = f"the {'context' if backoff is None else 'n-gram'} is not stored"
    backoff = 1 if backoff is None else backoff
    numbers = {"backoff": backoff, "lower": lower, "prob": backoff * lower}
    note = f"{absent}; {note}" if note else absent
    return Calculation(numbers, {"prob": "backoff × lower"}, note)


def _after_pruning(seen: ContextCounts, word: int, lower: float, loss: str) -> Calculation:
    """A kept n-gram's own share needs only its count and the total, which both stay."""
    smoothing, (count, total) = seen.model.settings["smoothing"], _counts(seen, word)
    is_highest = not seen.can_be_extended
    by_raw_count = smoothing == "absolute" or (smoothing == "kneser-ney" and is_highest)
    if not (by_raw_count and count and seen.context):
        return _as_stored(seen, word, lower, loss)
    discount, backoff = seen.discounts[:count][-1], seen.own("backoff")
    numbers = {"count": count, "total": total, "discount": discount, "backoff": backoff}
    return Calculation(
        numbers | {"lower": lower, "prob": (count - discount) / total + backoff * lower},
        {"prob": "(count - discount) / total + backoff × lower"},
        f"{loss}; the backoff is as stored, and has their share too",
    )


def _counts(seen: ContextCounts, word: int) -> tuple[int, int]:
    return seen.of_word("count", word) or 0, seen.own("total") or 0


def _interpolated(
    numbers: dict[str, float], own: tuple[str, float], backoff: tuple[str, float], lower: float
) -> Calculation:
    """From the word's own share and the backoff, each as a formula and its value."""
    numbers |= {"backoff": backoff[1], "lower": lower, "prob": own[1] + backoff[1] * lower}
    return Calculation(numbers, {"backoff": backoff[0], "prob": f"{own[0]} + backoff × lower"})


def _kneser_ney(seen: ContextCounts, word: int, lower: float) -> Calculation:
    numbers: dict[str, float] = {"count": int(seen.counts[word])}
    counts, part, whole = seen.counts, "count", "total"
    if seen.can_be_extended:
        if seen.threshold(seen.order + 1):
            return _as_stored(seen, word, lower, _pruning(seen, seen.order + 1))
        counts, part, whole = seen.continuation_counts(), "continuations", "all_continuations"
    count, total = int(counts[word]), int(counts.sum())
    sizes = np.bincount(counts.clip(max=3), minlength=4)[1:].tolist()
    discount = [0, *seen.discounts][min(count, 3)]
    numbers |= {part: count, whole: total, "discount": discount}
    numbers |= zip(("d1", "d2", "d3", "n1", "n2", "n3"), seen.discounts + sizes, strict=True)
    return _interpolated(
        numbers,
        (f"({part} - discount) / {whole}", (count - discount) / total),
        (f"(d1 × n1 + d2 × n2 + d3 × n3) / {whole}", float(np.dot(seen.discounts, sizes)) / total),
        lower,
    )


def _witten_bell(seen: ContextCounts, word: int, lower: float) -> Calculation:
    (count, total), followers = _counts(seen, word), int(np.count_nonzero(seen.counts))
    return _interpolated(
        {"count": count, "total": total, "followers": followers},
        ("count / (total + followers)", count / (total + followers)),
        ("followers / (total + followers)", followers / (total + followers)),
        lower,
    )


def _absolute(seen: ContextCounts, word: int, lower: float) -> Calculation:
    (count, total), followers = _counts(seen, word), int(np.count_nonzero(seen.counts))
    [discount] = seen.discounts
    return _interpolated(
        {"count": count, "total": total, "followers": followers, "discount": discount},
        ("(count - discount) / total" if count else "0", max(count - discount, 0) / total),
        ("discount × followers / total", discount * followers / total),
        lower,
    )


def _katz(seen: ContextCounts, word: int, lower: float) -> Calculation:
    count, total = _counts(seen, word)
    ratios = np.array([1, *seen.discounts, 1]).take(seen.counts, mode="clip")
    ratio, freed = float(ratios[word]), float(seen.counts @ (1 - ratios))
    numbers: dict[str, float] = {"count": count, "total": total}
    whole = "total"
    if seen.context and np.count_nonzero(seen.counts) == seen.model.method.outcomes:
        numbers |= {"ratio": ratio, "freed": freed, "prob": ratio * count / (total - freed)}
        note = "every outcome followed the context, so nothing is left for the lower order"
        return Calculation(numbers, {"prob": "ratio × count / (total - freed)"}, note)
    if not freed:
        numbers["spare"], freed, total, whole = 1, 1, total + 1, "(total + spare)"
    formula, own = f"ratio × count / {whole}", ratio * count / total
    if not seen.context:
        numbers |= {"ratio": ratio, "freed": freed}
        return _interpolated(numbers, (formula, own), (f"freed / {whole}", freed / total), lower)
    if count:
        return Calculation(numbers | {"ratio": ratio, "prob": own}, {"prob": formula})
    unseen = float(seen.lower_probs()[seen.counts == 0].sum())
    backoff = freed / total / unseen
    numbers |= {"freed": freed, "lower_unseen": unseen, "backoff": backoff, "lower": lower}
    formulas = {"backoff": f"freed / {whole} / lower_unseen", "prob": "backoff × lower"}
    return Calculation(numbers | {"prob": backoff * lower}, formulas)


def _stupid_backoff(seen: ContextCounts, word: int, lower: float) -> Calculation:
    (count, total), method = _counts(seen, word), seen.model.method
    numbers: dict[str, float] = {"count": count, "total": total}
    if not seen.context:
        numbers |= {"outcomes": method.outcomes, "prob": (count + 1) / (total + method.outcomes)}
        return Calculation(numbers, {"prob": "(count + 1) / (total + outcomes)"})
    if count:
        return Calculation(numbers | {"prob": count / total}, {"prob": "count / total"})
    note, backoff = None, method.unseen_context_backoff
    if seen.threshold(seen.order):
        numbers, note = {}, f"the n-gram is not stored; {_pruning(seen, seen.order)}"
    numbers |= {"backoff": backoff, "lower": lower, "prob": backoff * lower}
    return Calculation(numbers, {"prob": "backoff × lower"}, note)


def _add_delta(seen: ContextCounts, word: int, lower: float) -> Calculation:
    count, total = _counts(seen, word)
    delta, outcomes = seen.model.settings["delta"], seen.model.method.outcomes
    numbers = {"count": count, "total": total, "delta": delta, "outcomes": outcomes}
    return Calculation(
        numbers | {"prob": (delta + count) / (delta * outcomes + total)},
        {"prob": "(delta + count) / (delta × outcomes + total)"},
        None if total else "the context was never seen",
    )


def _mle(seen: ContextCounts, word: int, lower: float) -> Calculation:
    count, total = _counts(seen, word)
    if not total:
        note = "the context was never seen, and 0 / 0 is taken as 0"
        return Calculation({"count": 0, "total": 0, "prob": 0.0}, {"prob": "0"}, note)
    numbers = {"count": count, "total": total, "prob": count / total}
    return Calculation(numbers, {"prob": "count / total"})


Rule = Callable[[ContextCounts, int, float], Calculation]
_FROM_TOTALS: dict[str, Rule] = {
    "stupid-backoff": _stupid_backoff,
    "add-delta": _add_delta,
    "mle": _mle,
}
# These need the count of every word after the context, which pruning destroys.
_FROM_ALL_COUNTS: dict[str, Rule] = {
    "kneser-ney": _kneser_ney,
    "witten-bell": _witten_bell,
    "absolute": _absolute,
    "katz": _katz,
}
