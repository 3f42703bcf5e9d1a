"""The references of n-best lists: reading them, and counting each hypothesis's errors."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tallygram.errors import InputError
from tallygram.inputs import names
from tallygram.inputs.records import Wanted, read_records
from tallygram.inputs.sources import find_sources
from tallygram.lm.nbest import without_marks
from tallygram.lm.nbest_tuning import Hypotheses, tune
from tallygram.metrics.error_rates import word_errors
from tallygram.settings.rescoring import RescoreSettings

_BATCH = 100_000


def read_references(settings: RescoreSettings, scratch: Path) -> pl.DataFrame:
    """`text`, and `id` if the files have such a column."""
    sources = find_sources(settings.references, scratch)
    reading = replace(
        settings, text_column=settings.reference_column, input_format=None, on_error="stop"
    )
    extras = {"id": Wanted(None, "--id", (settings.id or "id",), names.ID)}
    try:
        batches = [batch for _, batch in read_records(sources, reading, names.GOLD, extras, [])]
    except InputError as error:
        raise InputError(str(error).replace("--text-column", "--reference-column")) from None
    if not batches:
        raise InputError(f"{sources[0].name} is empty; give each id's right text")
    if len({batch.width for batch in batches}) > 1:
        raise InputError("only some files of references have ids; give them all an id column")
    return pl.concat(batches).drop("line")


def tuned(
    settings: RescoreSettings, rows: pl.LazyFrame, references: pl.DataFrame, warnings: list[str]
) -> dict[str, Any]:
    """The weight and bonus, and the word error rates."""
    ids = rows.select(pl.col("id").unique(maintain_order=True)).collect()["id"]
    references = _by_id(references, ids, warnings)
    references = references.with_columns(without_marks(references["text"]))
    numbered = references.lazy().select("id", reference="text").with_row_index("owner")
    paired = rows.join(numbered, on="id").sort("owner", "row").collect()
    batches = paired.iter_slices(_BATCH)
    errors = pl.concat(pl.Series(word_errors(each["reference"], each["pred"])) for each in batches)
    lists = Hypotheses(
        paired["owner"].cast(pl.Int64).to_numpy(),
        paired["score"].to_numpy(),
        math.log(10) * paired["log10_prob"].to_numpy(),
        paired["words"].to_numpy(),
        errors.to_numpy(),
    )
    if settings.given[0] is None and not paired["log10_prob"].is_finite().all():
        raise InputError(
            "the model gives some hypotheses probability 0, so its weight cannot be tuned; "
            "a model smoothed with kneser-ney never does"
        )
    words = int(word_errors(references["text"], references["text"].str.head(0)).sum())
    if not words:
        raise InputError("the references have no words; name their column with --reference-column")
    weight, bonus = tune(lists, *settings.given)
    if 2 * lists.fewest_errors() > words:
        warnings.append(
            "even the best hypotheses have half of their words wrong; check that the references "
            "have the same ids, case and punctuation"
        )
    return {
        "model_weight": weight,
        "length_bonus": bonus,
        "first_pass_wer": lists.errors_at(0, 0) / words,
        "wer": lists.errors_at(weight, bonus) / words,
        "oracle_wer": lists.fewest_errors() / words,
        "reference_words": words,
    }


def _by_id(references: pl.DataFrame, ids: pl.Series, warnings: list[str]) -> pl.DataFrame:
    """One row for each of these ids."""
    if "id" not in references.columns:
        references = _with_ids(references["text"], ids)
    for id in references["id"].filter(references["id"].is_duplicated()):
        raise InputError(f"the id {id!r} has two references; give one")
    if len(missing := ids.filter(~ids.is_in(references["id"].implode()))):
        raise InputError(
            f"{len(missing):,} of {len(ids):,} ids have no reference, such as {missing[0]!r}; "
            f"the references' ids look like {references['id'][0]!r}"
        )
    if extra := references.height - len(ids):
        warnings.append(f"{extra:,} references have no hypothesis, and are left out of the WER")
    return references.filter(pl.col("id").is_in(ids.implode()))


def _with_ids(lines: pl.Series, ids: pl.Series) -> pl.DataFrame:
    """Lines begin with their id, as in Kaldi, or the ids count the lines from 0, as in Moses."""
    fields = lines.str.extract_groups(r"(?s)^\s*(?<id>\S+)(?<text>.*)").struct.unnest()
    if 2 * ids.is_in(fields["id"].implode()).sum() > len(ids):
        return fields.drop_nulls()
    places = pl.int_range(len(lines), eager=True).cast(pl.String)
    if len(ids) == len(lines) and ids.is_in(places.implode()).all():
        return pl.DataFrame({"id": places, "text": lines})
    raise InputError(
        f"the {len(lines):,} references have no ids, and the lists' {len(ids):,} ids do not count "
        "them from 0; begin each line with its id, or give a table with an id column"
    )
