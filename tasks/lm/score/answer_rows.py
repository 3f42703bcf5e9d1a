"""Checking rows, and answering them with a model. An answer is in `pred`, where `eval` looks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.columns import no_usual_column
from tallygram.inputs.formats.table import Table
from tallygram.inputs.list_cells import are_lists, parsed_lists
from tallygram.lm.predicting.generation import softmax10
from tallygram.lm.predicting.predictor import BLANK, Predictor, Ranked
from tallygram.lm.scoring.scorer import Scorer
from tallygram.lm.settings.using import ClozeSettings, Decoding, RowSettings, WordListing
from tallygram.store.row_files import RowFiles
from tallygram.store.table_files import save_parquet

Batches = Iterable[tuple[Table, pl.DataFrame]]


def one_text(settings: RowSettings) -> str:
    text = settings.one_text or ""
    if len(text) < 200 and "\0" not in text and Path(text).suffix and Path(text).is_file():
        raise InputError(
            f"{text} is a file, but stands where a text should; pass it as --inputs {text}"
        )
    return text


def with_ids(batches: Batches, warnings: list[str]) -> Iterator[pl.DataFrame]:
    done, schema = 0, None
    for table, batch in batches:
        batch = batch.drop("line").with_columns(row=pl.int_range(done, done + batch.height))
        schema = schema or batch.schema
        warnings += table.warnings
        if batch.schema != schema:
            raise InputError(
                f"{table.source.name} has other columns than the rows before it; make them alike"
            )
        if "id" not in schema:
            batch = batch.with_columns(id=(pl.col("row") + 1).cast(pl.String))
        yield batch
        done += batch.height


def checked_questions(batches: Batches) -> Batches:
    for table, batch in batches:
        malformed = batch["line"].filter(batch["text"].str.count_matches(BLANK) != 1)
        if len(malformed):
            raise table.fault(malformed[0], "the text must have exactly one blank, written as ____")
        if batch.schema.get("options") == pl.String:
            cells = batch["options"]
            written = cells.str.extract_all(r"[^,|\s](?:[^,|]*[^,|\s])?")
            batch = batch.with_columns(parsed_lists(cells).zip_with(are_lists(cells), written))
        yield table, batch.with_columns(pl.col("^options$").list.drop_nulls())


# From rows of `id`, `row` (from 0), `text` and any extras, to the rows to write.
Answer = Callable[[pl.DataFrame], pl.DataFrame]


def with_keys(answer: Answer, keys: Sequence[str], rows: pl.DataFrame) -> pl.DataFrame:
    if not keys:
        return answer(rows)
    return answer(rows).join(rows.select("id", *keys), "id", "left", maintain_order="left")


def answer_rows(answer: Answer, rows: RowFiles, folder: Path, row_range: range) -> Path:
    path = folder / f"answers-{row_range.start}.parquet"
    save_parquet(answer(rows.row_range(row_range, rows.schema.names())), path, fast=True)
    return path


def predictions(predictor: Predictor, how: WordListing, rows: pl.DataFrame) -> pl.DataFrame:
    return _ranked(rows, [predictor.predict(text, how) for text in rows["text"]])


def fillings(predictor: Predictor, how: ClozeSettings, rows: pl.DataFrame) -> pl.DataFrame:
    own = rows["options"].to_list() if "options" in rows.columns else [None] * rows.height
    choices = (how.options or options for options in own)
    return _ranked(rows, predictor.cloze(zip(rows["text"], choices, strict=True), how))


def continuations(predictor: Predictor, how: Decoding, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        {"id": id, "prompt": prompt, **sample}
        for id, row, prompt in rows.select("id", "row", "text").iter_rows()
        for sample in predictor.generate(prompt, how, row)
    )


def classes(scorer: Scorer, labels: Sequence[str], rows: pl.DataFrame) -> pl.DataFrame:
    posteriors = softmax10(scorer.score(rows["text"]).log10_prob.T)
    best = pl.Series(labels).gather(posteriors.argmax(axis=1))
    each = {f"prob_{label}": posteriors[:, place] for place, label in enumerate(labels)}
    answers = pl.DataFrame({"id": rows["id"], "pred": best, "prob": posteriors.max(axis=1), **each})
    return answers.with_columns(pl.when(pl.col("prob") > 0).then("pred"))


def scored_hypotheses(scorer: Scorer, rows: pl.DataFrame) -> pl.DataFrame:
    scores = scorer.score(rows["text"])
    figures = pl.DataFrame({"log10_prob": scores.log10_prob[0], "words": scores.words})
    return rows.select("id", "row", "^number$", "score", pred="text").hstack(figures)


def _ranked(rows: pl.DataFrame, found: list[Ranked]) -> pl.DataFrame:
    schema = {"words": pl.List(pl.String), "probs": pl.List(pl.Float64)}
    lists = pl.DataFrame(found, schema, orient="row")
    firsts = lists.select(pred=pl.col("words").list.first(), prob=pl.col("probs").list.first())
    return rows.select("id").hstack(firsts).hstack(lists)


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
