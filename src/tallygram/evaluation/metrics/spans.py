"""Spans from BIO and BIOES tags, and how the predicted ones meet the gold ones.

Spans are read as conlleval reads them: an I or E that continues nothing begins a span. Those that
also keep their scheme's rules are `valid`, and strict scores count no others.
"""

import polars as pl

# BILOU's L and U are BIOES's E and S, and BMES's M is its I.
SPAN_TAG = "^(O|[BIMESLU](-.+)?)$"

_FIELDS = ["type", "start", "end", "valid", "outcome", "strictly_correct"]


def with_spans(examples: pl.DataFrame, scheme: str) -> pl.DataFrame:
    """Add `gold_spans` and `pred_spans`. A span runs from token `start` up to `end`, from 0."""
    gold_tokens, pred_tokens = (_numbered(examples[side]) for side in ("gold", "pred"))
    gold, pred = _spans(gold_tokens, scheme), _spans(pred_tokens, scheme)
    overlaps = (
        pl.DataFrame({"span": gold_tokens["span"], "other": pred_tokens["span"]})
        .drop_nulls()
        .group_by("span", "other")
        .len("shared")
    )
    mirrored = overlaps.rename({"span": "other", "other": "span"})
    gold, pred = _judged(gold, pred, overlaps, "missed"), _judged(pred, gold, mirrored, "spurious")
    rows = examples.with_row_index("row")
    for name, spans in (("gold_spans", gold), ("pred_spans", pred)):
        lists = spans.group_by("row").agg(pl.struct(*_FIELDS, "other_type").alias(name))
        rows = rows.join(lists, on="row", how="left", maintain_order="left")
        rows = rows.with_columns(pl.col(name).fill_null([]))
    return rows.drop("row")


def _numbered(tags: pl.Series) -> pl.DataFrame:
    """A row for each token, with the number of the span that it is in."""
    tag, prefix, kind = pl.col("tag"), pl.col("prefix"), pl.col("type")
    tokens = tags.to_frame("tag").with_row_index("row")
    tokens = tokens.with_columns(place=pl.int_ranges(tag.list.len()))
    tokens = tokens.explode("tag", "place", empty_as_null=False)
    tokens = tokens.with_columns(
        prefix=pl.when(tag.str.contains(SPAN_TAG))
        .then(tag.str.head(1).replace({"M": "I", "L": "E", "U": "S"}))
        .otherwise(pl.lit("O")),
        type=tag.str.slice(2).replace("", "span"),
    )
    continues = prefix.is_in(["I", "E"]) & prefix.shift().is_in(["B", "I"]) & (kind == kind.shift())
    opens = ~(continues & (pl.col("place") > 0)).fill_null(False)
    return tokens.with_columns(span=pl.when(prefix != "O").then(opens.cum_sum()))


def _spans(tokens: pl.DataFrame, scheme: str) -> pl.DataFrame:
    first, last = pl.col("prefix").first(), pl.col("prefix").last()
    if scheme == "bio":
        valid = (first == "B") & (last != "E")
    else:
        valid = (first == "S") | ((first == "B") & (last == "E"))
    place, spans = pl.col("place"), tokens.drop_nulls("span").group_by("span")
    return spans.agg(
        pl.first("row", "type"), start=place.first(), end=place.last() + 1, valid=valid
    )


def _judged(
    spans: pl.DataFrame, others: pl.DataFrame, overlaps: pl.DataFrame, alone: str
) -> pl.DataFrame:
    """Each span against the other side's that overlaps it most, one of its own type first."""
    others = others.select(
        pl.col("span").alias("other"), pl.exclude("span", "row").name.prefix("other_")
    )
    same_type = pl.col("type") == pl.col("other_type")
    same_start = pl.col("start") == pl.col("other_start")
    same_bounds = same_start & (pl.col("end") == pl.col("other_end"))
    nearest = (
        spans.join(overlaps, on="span", how="left")
        .join(others, on="other", how="left")
        .sort("span", ~same_type, -pl.col("shared").cast(pl.Int64), "other")
        .unique("span", keep="first", maintain_order=True)
    )
    outcome = (
        pl.when(pl.col("other").is_null())
        .then(pl.lit(alone))
        .when(same_type & same_bounds)
        .then(pl.lit("correct"))
        .when(same_bounds)
        .then(pl.lit("wrong type"))
        .when(same_type)
        .then(pl.lit("wrong boundary"))
        .otherwise(pl.lit("wrong type and boundary"))
    )
    strictly = (outcome == "correct") & pl.col("valid") & pl.col("other_valid")
    return nearest.with_columns(outcome=outcome, strictly_correct=strictly)
