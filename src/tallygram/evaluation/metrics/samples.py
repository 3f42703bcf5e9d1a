"""A question's figures from its samples: the share that is right, pass@k and the majority vote."""

import math
from collections.abc import Iterable, Sequence

import polars as pl

from tallygram.command.errors import InputError

# The examples' columns with a question's number of samples, and with their answers and responses.
SAMPLES, ANSWERS, RESPONSES = "samples", "sample_answers", "sample_responses"
MAJORITY_ACCURACY = "majority_accuracy"


def pass_at_name(k: int) -> str:
    return f"pass_at_{k}"


def pass_at(k: int, samples: pl.Series, right: pl.Series) -> pl.Series:
    """Each question's chance that k of its samples, drawn without replacement, hold a right one.

    That is 1 - C(n - c, k) / C(n, k) (Chen et al. 2021). A question without samples gets 0.
    """
    counts = pl.DataFrame({"n": samples, "c": right})
    distinct = counts.drop_nulls().unique()
    chances = [1 - math.comb(n - c, k) / math.comb(n, k) for n, c in distinct.rows()]
    distinct = distinct.with_columns(chance=pl.Series(chances, dtype=pl.Float64))
    return counts.join(distinct, ["n", "c"], "left", maintain_order="left")["chance"].fill_null(0)


def refuse_too_few_samples(examples: pl.DataFrame, k: int) -> None:
    short = examples.filter(pl.col(SAMPLES) < k)
    if short.is_empty():
        return
    system, id, count = short.sort(SAMPLES).select("system", "id", SAMPLES).row(0)
    mend = f"choose {count} at most, or draw more samples"
    if count == 1:
        mend = "give each question a list of samples, or a row for each with --sample-column"
    raise InputError(
        f"--pass-at {k} needs {k} samples of every question, and {system} has {count} of "
        f"id {id!r}; {mend}"
    )


def with_sample_figures(examples: pl.DataFrame, ks: Sequence[int]) -> pl.DataFrame:
    """Score questions whose `pred` lists their samples' answers. `pred` becomes the commonest."""
    refuse_too_few_samples(examples, max(ks, default=1))
    votes = (
        examples.select(pl.col("gold").cast(pl.String), "pred")
        .with_row_index("question")
        .explode("pred", empty_as_null=True)
        .group_by("question", "gold", "pred", maintain_order=True)
        .agg(votes=pl.col("gold").count())
        .with_columns(votes=pl.when(pl.col("pred").is_not_null()).then("votes").otherwise(0))
    )
    is_right = pl.col("pred").eq_missing(pl.col("gold"))
    leads = pl.col("votes") == pl.col("votes").max()
    questions = votes.group_by("question", maintain_order=True).agg(
        right=pl.col("votes").filter(is_right).sum(),
        commonest=pl.col("pred").filter(leads).first(),
        # A tie earns what breaking it at random would.
        majority=is_right.filter(leads).mean(),
    )
    right, samples = questions["right"], examples[SAMPLES]
    return examples.with_columns(
        pl.col("pred").alias(ANSWERS),
        questions["commonest"].cast(pl.Categorical).alias("pred"),
        (right / samples).fill_null(0).alias("correct"),
        *(pass_at(k, samples, right).alias(pass_at_name(k)) for k in ks),
        questions["majority"].alias(MAJORITY_ACCURACY),
    )


def stored_by_all(names: Iterable[str], systems: Sequence[pl.LazyFrame]) -> dict[str, pl.Expr]:
    """The columns of these names that every system has. Stored runs may differ in them."""
    schemas = [system.collect_schema() for system in systems]
    return {name: pl.col(name) for name in names if all(name in schema for schema in schemas)}
