"""Minimal pairs: does a model find the good sentence likelier than the bad one?"""

import numpy as np
import polars as pl

from tallygram.inputs.columns import no_usual_column
from tallygram.lm.scoring.scorer import Scorer
from tallygram.tasks.lm.score.answer_rows import Batches

GOOD = ("sentence_good", "good", "good_sentence", "grammatical")
BAD = ("sentence_bad", "bad", "bad_sentence", "ungrammatical")
# In log10 probability. Equal terms that are added in another order may differ by rounding.
_TIE = 1e-9


def checked_pairs(batches: Batches) -> Batches:
    for table, batch in batches:
        for side, flag in (("good", "--text-column"), ("bad", "--bad-column")):
            if side not in batch.columns or batch.schema[side] != pl.String:
                raise no_usual_column(table, f"the {side} sentence", flag)
            blank = batch["line"].filter(~batch[side].str.contains(r"\S").fill_null(False))
            if len(blank):
                problem = f"the {side} sentence is blank; give both of each pair"
                raise table.fault(blank[0], problem)
        if "id" not in batch.columns and {"group", "pair"} <= {*batch.columns}:
            # Unlike a row's number, this pairs two models' rows in any order of the files.
            batch = batch.with_columns(id=pl.format("{}-{}", "group", "pair"))
        batch = batch.with_columns(pl.col("good", "bad").str.strip_chars())
        yield table, batch.drop("text", "pair", strict=False)


def preferences(scorer: Scorer, rows: pl.DataFrame) -> pl.DataFrame:
    good, bad = scorer.score(pl.concat([rows["good"], rows["bad"]])).log10_prob.reshape(2, -1)
    pred = pl.Series(np.select([good > bad + _TIE, bad > good + _TIE], ["good", "bad"], "tie"))
    answers = {"good_log10_prob": good, "bad_log10_prob": bad, "pred": pred}
    answers["score"] = (pred == "good").cast(pl.Int64)
    return rows.select("id", "^group$", "good", "bad").hstack(pl.DataFrame(answers))
