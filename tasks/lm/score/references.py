"""The references of n-best lists: reading them, and counting each hypothesis's errors."""

import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.error_rates import word_errors
from tallygram.evaluation.metrics.folding import folded
from tallygram.inputs import names
from tallygram.inputs.formats import open_table
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.records import Wanted, read_records
from tallygram.inputs.sources import find_sources
from tallygram.lm.predicting.nbest import without_marks
from tallygram.lm.predicting.nbest_tuning import Hypotheses, Integers, cross_validated_errors, tune
from tallygram.lm.settings.using import RescoreSettings
from tallygram.text.scripts import UNSPACED_CHARACTER

_BATCH = 100_000
_ADJACENT = f"(?:{UNSPACED_CHARACTER}){{2}}"
_PARTED = f"(?:{UNSPACED_CHARACTER}) +(?:{UNSPACED_CHARACTER})"


def read_references(settings: RescoreSettings, scratch: Path) -> pl.DataFrame:
    """`text`, and `id` if the files have such a column."""
    sources = find_sources(settings.references, scratch)
    reading = replace(
        settings, text_column=settings.reference_column, input_format=None, on_error="stop"
    )
    if not settings.reference_column and isinstance(open_table(sources[0], reading), PlainText):
        reading = replace(reading, input_format="text")  # `_with_ids` finds any ids on the lines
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
    references = _by_id(references, ids, settings.missing)
    references = references.with_columns(without_marks(references["text"]))
    answered = references["id"].is_in(ids.implode())
    # By id, so that the folds do not depend on the order of any file.
    numbered = references.filter(answered).sort(pl.col("id").str.len_bytes(), "id")
    numbered = numbered.select("id", reference="text").with_row_index("owner")
    paired = rows.join(numbered.lazy(), on="id").sort("owner", "row").collect()
    folds = settings.fold or ()
    if _splits_unspaced(settings, paired):
        paired = paired.with_columns(_spaced_out(pl.col("reference", "pred")))
        references = references.with_columns(_spaced_out(pl.col("text")))
    lists = Hypotheses(
        paired["owner"].cast(pl.Int64).to_numpy(),
        paired["score"].to_numpy(),
        math.log(10) * paired["log10_prob"].to_numpy(),
        paired["words"].to_numpy(),
        _errors(paired, folds),
    )
    if settings.model_weight is None and not paired["log10_prob"].is_finite().all():
        raise InputError(
            "the model gives some hypotheses probability 0, so its weight cannot be tuned; "
            "a model smoothed with kneser-ney never does"
        )
    lengths = _errors(references.select(reference="text", pred=pl.lit("")), folds)
    words, unanswered = int(lengths.sum()), int(lengths[~answered.to_numpy()].sum())
    if not words:
        raise InputError("the references have no words; name their column with --reference-column")
    if not settings.fold:
        _refuse_other_style(lists, paired, words)
    if 2 * lists.fewest_errors() > words:
        warnings.append("even the best hypotheses have half of their words wrong; check the ids")

    given = settings.model_weight, settings.length_bonus
    weight, bonus = tune(lists, *given)
    errors = {"first_pass_wer": lists.errors_at(0, 0), "wer": lists.errors_at(weight, bonus)}
    if settings.tunes:
        errors |= {"wer": cross_validated_errors(lists, *given), "tuned_wer": errors["wer"]}
    errors["oracle_wer"] = lists.fewest_errors()
    rates = {name: (count + unanswered) / words for name, count in errors.items()}
    return {"model_weight": weight, "length_bonus": bonus, **rates, "reference_words": words}


def _errors(paired: pl.DataFrame, folds: Collection[str]) -> Integers:
    """For each row, the word errors of `pred` against `reference`."""
    errors = []
    for batch in paired.iter_slices(_BATCH):
        errors.append(word_errors(folded(batch["reference"], folds), folded(batch["pred"], folds)))
    return np.concatenate(errors)


def _splits_unspaced(settings: RescoreSettings, paired: pl.DataFrame) -> bool:
    """Whether each character of a script such as Chinese is a word, for want of spaces."""
    if settings.unspaced:
        return settings.unspaced == "split"
    segmented = []
    for texts in (paired["reference"], paired["pred"]):
        unspaced = texts.filter(texts.str.contains(_ADJACENT))
        spaces = unspaced.str.count_matches(_PARTED).sum()
        if len(unspaced):
            segmented.append(spaces >= len(unspaced))
    if len(set(segmented)) > 1:
        raise InputError(
            "of the references and the hypotheses, only one side has spaces between the words of "
            "a script that is written without; pass --unspaced split to count characters, or "
            "--unspaced whole to take the spaces as they are"
        )
    return False in segmented


def _spaced_out(texts: pl.Expr) -> pl.Expr:
    return texts.str.replace_all(UNSPACED_CHARACTER, " ${0} ")


def _refuse_other_style(lists: Hypotheses, paired: pl.DataFrame, words: int) -> None:
    """Capitals or punctuation on one side alone are errors in every hypothesis."""
    for fold, sign in (("case", r"\p{Lu}"), ("case", r"\p{Ll}"), ("punctuation", r"[.,?!;:]")):
        shares = paired.select(pl.col("reference", "pred").str.contains(sign).mean()).row(0)
        if min(shares) > 0 or max(shares) <= 0.5:
            continue
        lenient = replace(lists, errors=_errors(paired, [fold])).fewest_errors()
        if lenient < lists.fewest_errors():
            raise InputError(
                f"the references and the hypotheses differ in their {fold} throughout, which makes "
                f"{lists.fewest_errors() - lenient:,} errors in {words:,} words even in the best "
                "ones; pass --fold case, punctuation or case,punctuation to ignore that, or "
                "--fold none to count it"
            )


def _by_id(references: pl.DataFrame, ids: pl.Series, missing: str) -> pl.DataFrame:
    """One row for each of these ids and, if they count as wrong, for those without hypotheses."""
    if "id" not in references.columns:
        references = _with_ids(references["text"], ids)
    repeated = references["id"].filter(references["id"].is_duplicated())
    if len(repeated):
        raise InputError(f"the id {repeated[0]!r} has two references; give one")
    lacking = ids.filter(~ids.is_in(references["id"].implode()))
    if len(lacking):
        raise InputError(
            f"{len(lacking):,} of {len(ids):,} ids have no reference, such as {lacking[0]!r}; "
            f"the references' ids look like {references['id'][0]!r}"
        )
    answered = references["id"].is_in(ids.implode())
    if missing == "error" and not answered.all():
        absent = references["id"].filter(~answered)
        raise InputError(
            f"{len(absent):,} of {references.height:,} references have no hypothesis, such as "
            f"{absent[0]!r}; pass --missing wrong to count their words as deleted, or "
            "--missing drop to leave them out"
        )
    return references.filter(answered) if missing == "drop" else references


def _with_ids(lines: pl.Series, ids: pl.Series) -> pl.DataFrame:
    """Lines begin with their id, as in Kaldi, or the ids count the lines from 0, as in Moses."""
    fields = lines.str.extract_groups(r"(?s)^\s*(?<id>\S+)(?<text>.*)").struct.unnest()
    if 2 * ids.is_in(fields["id"].implode()).sum() > len(ids):
        return fields.drop_nulls()
    places = pl.int_range(len(lines), eager=True).cast(pl.String)
    if ids.is_in(places.implode()).all():
        return pl.DataFrame({"id": places, "text": lines})
    raise InputError(
        f"the {len(lines):,} references have no ids, and the lists' {len(ids):,} ids do not count "
        "them from 0; begin each line with its id, or give a table with an id column"
    )
