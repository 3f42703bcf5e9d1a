"""N-best lists as decoders write them, the signs that one was misread, and their winners."""

import math

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.formats.table import Table
from tallygram.text.tokenizers import OUTER_MARKS

# Kaldi's utt7-2 is the second hypothesis of utt7.
_NUMBERED_ID = r"^(.+)-([0-9]+)$"
# With -t, Moses writes the source span after each phrase, as in |0-2|.
_SEGMENTATION = r"\s*\|[0-9]+-[0-9]+(?:,[^|]*)?\|"


def without_marks(texts: pl.Series) -> pl.Series:
    """Remove the outer <s> and </s>, which are no words to a model or to an error rate."""
    return texts.str.replace_all(OUTER_MARKS, "")


def moses_rows(table: Table, batch: pl.DataFrame, score_field: int | None) -> pl.DataFrame:
    """`line`, `id`, `text` and `score`, from `id ||| text ||| features ||| score ||| ...`."""
    batch = batch.filter(pl.col("text").str.strip_chars() != "")
    fields = batch["text"].str.split("|||").list.eval(pl.element().str.strip_chars())
    malformed = batch["line"].filter((fields.list.len() < 3) | (fields.list.first() == ""))
    if len(malformed):
        raise table.fault(
            malformed[0],
            "write id ||| text ||| score, or give a table of those columns; for Kaldi's "
            "`utt7-1 words`, pass --input-format kaldi --numbered-ids",
        )
    if score_field:
        score = fields.list.get(score_field - 1, null_on_oob=True)
    else:
        # Moses puts alignments after the score, and Marian puts them before it.
        is_number = pl.element().cast(pl.Float64, strict=False).is_not_null()
        numbers = fields.list.slice(3).list.filter(is_number)
        ambiguous = batch["line"].filter(numbers.list.len() > 1)
        if len(ambiguous):
            problem = "several fields could be the score; give its place, such as --score-column 4"
            raise table.fault(ambiguous[0], problem)
        score = numbers.list.first().fill_null(fields.list.head(4).list.last())
    text = fields.list.get(1).str.replace_all(_SEGMENTATION, "")
    return batch.select("line", id=fields.list.first(), text=text, score=score)


def without_numbers(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    ids = batch["id"].str.extract(_NUMBERED_ID)
    if ids.has_nulls():
        line, id = batch.filter(ids.is_null()).select("line", "id").row(0)
        raise table.fault(line, f"--numbered-ids needs ids such as utt7-1, not {id!r}")
    return batch.with_columns(id=ids, number=batch["id"].str.extract(_NUMBERED_ID, 2))


def in_numbered_order(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Order each id's hypotheses by number, since sorting a file puts utt7-10 before utt7-2."""
    digits = pl.col("number").str
    place = digits.zfill(digits.len_bytes().max()).rank("ordinal") - 1
    return rows.with_columns(pl.col("row").sort().gather(place).over("id"))


def check_choices(rows: pl.LazyFrame, grouping_given: bool) -> list[str]:
    """Refuse a list that was probably not grouped as meant. Returns warnings."""
    stem = pl.col("id").str.extract(_NUMBERED_ID)
    signs = rows.select(
        alone=pl.col("id").n_unique() == pl.len(),
        numbered=(stem.null_count() == 0) & (stem.n_unique() < pl.len()),
        unscored=(pl.col("score") == 0).all(),
    )
    alone, numbered, unscored = signs.collect().row(0)
    problem = "no id has a second hypothesis, so every line wins"
    if alone and (numbered or unscored) and not grouping_given:
        raise InputError(
            f"{problem}; pass --numbered-ids if utt7-1 and utt7-2 are hypotheses of utt7, as in "
            "Kaldi, or name the column that groups them with --id"
        )
    if alone:
        return [f"{problem}; check the ids"]
    return ["the list has no decoder's scores, so they play no part"] if unscored else []


def with_totals(rows: pl.LazyFrame, weight: float, bonus: float) -> pl.LazyFrame:
    # A weight of 0 times a log probability of -inf would be NaN.
    from_model = weight * (math.log(10) * pl.col("log10_prob")) if weight else 0
    total = pl.col("score") + from_model + bonus * pl.col("words")
    return rows.select("id", "row", "pred", "score", total.alias("total"), "log10_prob", "words")


def best_hypotheses(k: int, rows: pl.LazyFrame) -> pl.LazyFrame:
    """The k best of each id. Ids keep their order, and of two equals the earlier wins."""
    ranked = rows.with_columns(
        first=pl.col("row").min().over("id"),
        original_rank=pl.col("row").rank("ordinal").over("id"),
    ).sort("first", -pl.col("total"), "row")
    ranked = ranked.with_columns(rank=pl.int_range(1, pl.len() + 1).over("id"))
    return ranked.filter(pl.col("rank") <= k).drop("row", "first")
