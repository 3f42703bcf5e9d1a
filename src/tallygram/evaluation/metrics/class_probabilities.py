"""A probability for every class, or a ranked list of guesses, on each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.probabilities import calibration_measure, log_loss
from tallygram.runs.statistics.measure import Figures, Floats, Measure, Units, means, ratio

# The reader's columns for the keys of a mapping, which it has gathered into `prob`.
KEY_COLUMN = "prob key "
TOP_LABEL = pl.col("confidence"), pl.col("top_is_gold")


def top_k_name(k: int) -> str:
    return f"top_{k}_accuracy"


def with_ranked_guesses(examples: pl.DataFrame) -> pl.DataFrame:
    """Add the gold label's rank among the guesses, and make the first guess the prediction."""
    guesses = pl.col("pred")
    gold = pl.col("gold").cast(pl.String)
    places = range(examples.select(guesses.list.len().max()).item() or 1)
    found = (pl.when(guesses.list.get(n, null_on_oob=True) == gold).then(n + 1) for n in places)
    return examples.with_columns(
        pred=guesses.list.first().cast(pl.Categorical),
        guesses=guesses,
        gold_rank=pl.coalesce(found).cast(pl.Int64),
        gold_ties=pl.lit(1, pl.Int64),
    )


def with_class_statistics(examples: pl.DataFrame, classes: Sequence[str]) -> pl.DataFrame:
    """Add each row's statistics of `prob`, a list in the order of `classes` (null if missing)."""
    gold, pred = (
        examples[side].cast(pl.String).replace_strict(classes, range(len(classes)), default=None)
        for side in ("gold", "pred")
    )
    if gold.has_nulls():
        row = gold.is_null().arg_true()[0]
        raise InputError(
            f"the gold label {examples['gold'][row]!r} (id {examples['id'][row]}) has no place in "
            f"--prob-column, whose classes are {some_of(classes)}; name the places in order with "
            "--labels, --label-names or --prob-classes"
        )
    given = examples["prob"].is_not_null()
    matrix = np.zeros((examples.height, len(classes)))
    matrix[given.to_numpy()] = as_matrix(examples["prob"].drop_nulls(), len(classes))
    rows, place = np.arange(len(matrix)), gold.to_numpy()
    own, top = matrix[rows, place], matrix.max(axis=1)
    squared_error = np.einsum("ij,ij->i", matrix, matrix) - 2 * own + 1
    statistics = {
        "gold_place": place,
        "gold_prob": own,
        "confidence": top,
        "top_is_gold": matrix.argmax(axis=1) == place,
        "pred_is_top": pred.is_not_null().to_numpy()
        & (matrix[rows, pred.fill_null(0).to_numpy()] == top),
        # Halved for two classes, as in scikit-learn, where it then equals that of one number.
        "brier": squared_error.clip(0) / (2 if len(classes) == 2 else 1),
    }
    if "guesses" not in examples.columns:
        statistics["gold_rank"] = (matrix > own[:, None]).sum(axis=1) + 1
        statistics["gold_ties"] = (matrix == own[:, None]).sum(axis=1)
    examples = examples.drop(pl.selectors.starts_with(KEY_COLUMN)).rename({"prob": "probs"})
    return examples.with_columns(pl.Series(name, cells) for name, cells in statistics.items())


def top_k_measure(ks: Sequence[int], weight: pl.Expr) -> Measure:
    """Measure top-k accuracy. A tie earns what breaking it at random would."""
    rank, ties = pl.col("gold_rank"), pl.col("gold_ties")
    hits = {top_k_name(k): ((k + 1 - rank) / ties).clip(0, 1).fill_null(0) for k in ks}
    return means(hits, weight)


def refuse_too_few_guesses(examples: pl.LazyFrame, k: int) -> None:
    if "guesses" in examples.collect_schema():
        most = examples.select(pl.col("guesses").list.len().max()).collect().item() or 0
        if most < k:
            raise InputError(
                f"--top-k {k} needs a ranked list of {k} guesses, and no row has more than {most}; "
                "lower it, give longer lists, or name a probability for every class with "
                "--prob-column"
            )


def class_probability_measures(weight: pl.Expr) -> list[Measure]:
    return [
        MacroAuc(weight),
        means({"log_loss": log_loss(pl.col("gold_prob")), "brier": pl.col("brier")}, weight),
        calibration_measure(*TOP_LABEL, weight),
    ]


def class_probability_hints(examples: pl.LazyFrame) -> Iterator[str]:
    counts = examples.select((~pl.col("pred_is_top")).sum(), (pl.col("gold_prob") == 0).sum())
    others, impossible = counts.collect().row(0)
    if others:
        yield (
            f"in {others:,} rows the prediction is not the class with the largest probability; "
            "check --pred-column and the order of the classes"
        )
    if impossible:
        yield (
            f"{impossible:,} rows give the gold label a probability of 0, and each counts as 36 "
            "in log_loss; if they were rounded, write more digits"
        )


_BATCH_CELLS = 1 << 19
_SYSTEM = ["run_id", "system"]


def as_matrix(rows: pl.Series, width: int) -> Floats:
    return rows.list.to_array(width).to_numpy().reshape(-1, width)


@dataclass(frozen=True)
class MacroAuc(Measure):
    """Resamples each example's pseudo-value: its slice's AUC plus its own influence on that.

    This gives DeLong's variance from two sums, where histograms would need many for each class.
    Pseudo-values depend on the slices, so `exact` works them out and must come before `add`.
    """

    weight: pl.Expr
    _pseudo_values: dict[tuple[str, ...], pl.DataFrame] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*_SYSTEM, "id"]

    @property
    def width(self) -> int:
        return 2

    def add(self, examples: pl.DataFrame, units: Units, sums: Floats) -> None:
        if examples.height:
            known = self._pseudo_values[examples.select(_SYSTEM).row(0)]
            rows = examples.select("id").join(known, on="id", how="left", maintain_order="left")
            sums[:, 0] += np.bincount(units, rows["weighted"].to_numpy(), len(sums))
            sums[:, 1] += np.bincount(units, rows["w"].to_numpy(), len(sums))

    def figures(self, sums: Floats) -> Figures:
        return {"roc_auc": ratio(sums[:, 0], sums[:, 1]).clip(0, 1)}

    def exact(self, examples: pl.LazyFrame) -> dict[str, dict[str, float]]:
        examples = examples.with_columns(w=self.weight)
        first = examples.select(*_SYSTEM, pl.col("probs").list.len()).head(1).collect()
        if first.is_empty():
            return {}
        *system, classes = first.row(0)
        rows = examples.select("id", "slice", "gold_place", "gold_prob", "w").collect()
        names = rows["slice"].unique().sort()
        number = pl.col("slice").replace_strict(names, range(len(names)), return_dtype=pl.Int64)
        rows = rows.with_columns(number).sort("slice", "gold_place", "gold_prob")
        positives = _Positives(rows, len(names), classes)
        batches = examples.select("id", number, "gold_place", "w", "probs").collect_batches(
            chunk_size=max(_BATCH_CELLS // classes, 1)
        )
        outranked = pl.concat(
            batch.select("id", outranked=positives.meet(batch)) for batch in batches
        )
        rows = rows.join(outranked, on="id", maintain_order="left")
        auc, pseudo_values = positives.results(rows["outranked"].to_numpy())
        self._pseudo_values[tuple(system)] = rows.select(
            "id", "w", weighted=pl.col("w") * pl.Series(pseudo_values)
        )
        return {name: {"roc_auc": float(value)} for name, value in zip(names, auc, strict=True)}


class _Positives:
    """Every row as a positive of its gold class, sorted by slice, class and probability."""

    def __init__(self, rows: pl.DataFrame, slices: int, classes: int) -> None:
        self.slice, self.place = rows["slice"].to_numpy(), rows["gold_place"].to_numpy()
        self.weight, self.classes = rows["w"].to_numpy(), classes
        self.group = self.slice * classes + self.place
        # Complex numbers sort by their real part first, so one search serves every group.
        self.keys = self.group + 1j * rows["gold_prob"].to_numpy()
        self.before = np.concatenate([[0], self.weight.cumsum()])
        self.bounds = self.group.searchsorted(np.arange(slices * classes + 1))
        own = np.bincount(self.group, self.weight, slices * classes).reshape(slices, classes)
        self.total = own.sum(axis=1)
        self.others = self.total[:, None] - own
        # A class with no positive or no negative has no AUC, and is left out of the mean.
        defined = (own > 0) & (np.count_nonzero(own, axis=1) > 1)[:, None]
        self.defined = defined.sum(axis=1)
        self.own = own
        # What one pair of a positive and a negative adds to the mean.
        self.per_pair = ratio(defined, own * self.others * self.defined[:, None], 0).ravel()
        # The weight of the negatives that each positive is the first in its group to outrank.
        self.passed = np.zeros(len(self.keys))

    def meet(self, batch: pl.DataFrame) -> pl.Series:
        """Take in rows as negatives. Returns what each adds to the mean, for a weight of 1."""
        place, weight = batch["gold_place"].to_numpy(), batch["w"].to_numpy()
        classes = np.arange(self.classes)[:, None]
        group = batch["slice"].to_numpy() * self.classes + classes
        keys = group + 1j * as_matrix(batch["probs"], self.classes).T
        negative, end = classes != place, self.bounds[group + 1]
        low = self.keys.searchsorted(keys)
        high, tied = low.copy(), self.keys.take(low, mode="clip") == keys
        high[tied] = self.keys.searchsorted(keys[tied], side="right")
        # A tie counts half.
        for start in (low, high):
            np.add.at(
                self.passed,
                start.clip(max=len(self.keys) - 1).ravel(),
                ((negative & (start < end)) * weight / 2).ravel(),
            )
        above = self.before[end] - (self.before[low] + self.before[high]) / 2
        return pl.Series((above * negative * self.per_pair[group]).sum(axis=0))

    def results(self, as_negative: Floats) -> tuple[Floats, Floats]:
        """Each slice's AUC, and each row's pseudo-value."""
        passed = np.concatenate([[0], self.passed.cumsum()])
        as_positive = (passed[1:] - passed[self.bounds[self.group]]) * self.per_pair[self.group]
        shares = np.bincount(self.group, as_positive * self.weight, self.own.size)
        shares = shares.reshape(self.own.shape)
        auc = np.where(self.defined > 0, shares.sum(axis=1).clip(0, 1), np.nan)
        # A row also enlarges the number of pairs by which each class's sum is divided.
        for_own, for_other = ratio(shares, self.own, 0), ratio(shares, self.others, 0)
        dilution = (for_own - for_other).ravel()[self.group] + for_other.sum(axis=1)[self.slice]
        influence = as_positive + as_negative - dilution
        return auc, auc[self.slice] + self.total[self.slice] * influence
