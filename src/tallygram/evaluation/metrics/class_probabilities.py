"""A probability for every class, or a ranked list of guesses, on each row."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.evaluation.metrics.macro_auc import MacroAuc, as_matrix
from tallygram.evaluation.metrics.probabilities import calibration_measure, log_loss
from tallygram.runs.statistics.measure import Measure, means

# The reader's columns for the keys of a mapping, which it has gathered into `prob`.
KEY_COLUMN = "prob key "
TOP_LABEL = pl.col("confidence"), pl.col("top_is_gold")


def top_k_name(k: int) -> str:
    return f"top_{k}_accuracy"


def with_ranked_guesses(examples: pl.DataFrame) -> pl.DataFrame:
    """The first guess becomes the prediction."""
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
    """From `prob`, a list in the order of `classes`. Only `--missing drop` leaves it null."""
    gold, pred = (
        examples[side].cast(pl.String).replace_strict(classes, range(len(classes)), default=None)
        for side in ("gold", "pred")
    )
    for row in gold.is_null().arg_true():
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
    """A tie earns what breaking it at random would, so the order of the classes has no say."""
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
