"""Refusing an output that would replace the model it is made from with less than that holds."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import UNK_ID, ids_of
from tallygram.store.folders import Manifest, kind_of, read_manifest
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.lm.train.number_words import Vocabulary
from tallygram.tasks.lm.train.training_data import TrainingData


def refuse_in_place(output: Path, models: Sequence[Path]) -> None:
    """For `prune` and `mix`, from whose results no model can be had back."""
    if any(_same_folder(output, model) for model in models):
        raise _would_lose(output, "its counts or n-grams")


def refuse_losing_counts(
    settings: TrainSettings, models: Sequence[StoredModel], data: TrainingData, words: Vocabulary
) -> None:
    """Smoothing or merging may replace one of its `models` if it keeps all of that one's counts."""
    model = next((each for each in models if _same_folder(settings.output, each.folder)), None)
    if model is None:
        return
    if settings.order < model.order:
        raise _would_lose(settings.output, f"its counts of order {model.order}")
    if any(settings.prune or ()) or not data.complete:
        raise _would_lose(settings.output, "its complete counts")
    counted = model.vocabulary.filter(pl.col("count") > 0, pl.col("id") != UNK_ID)["word"]
    lost = int((ids_of(counted, scan_parquet(words.path)) == UNK_ID).sum())
    if lost:
        raise _would_lose(settings.output, f"the counts of {lost:,} of its words")


def refuse_import_over_its_source(output: Path, imported: Manifest) -> None:
    """An ARPA file with just as many n-grams of each order is taken for the model's export."""
    if kind_of(output) != "model":
        return
    try:
        stored = read_manifest(output, "model")
    except InputError:  # a damaged model has nothing to lose
        return
    if stored["counts"] != "absent" and stored["ngrams"] == imported["ngrams"]:
        raise _would_lose(output, "its counts, which ARPA does not hold,")


def _same_folder(output: Path, model: Path) -> bool:
    return output.exists() and output.samefile(model)


def _would_lose(output: Path, what: str) -> InputError:
    return InputError(
        f"{output} is the model that this one is made from, and {what} would be lost; "
        "give -o another folder"
    )
