"""Keeping the words that BLEU saw, from which queries say why one system beats another."""

from collections.abc import Mapping

import polars as pl

from tallygram.evaluation.metrics.bleu import Bleu
from tallygram.evaluation.settings.text import TextSettings
from tallygram.runs.new_run import RunTables, schema_of
from tallygram.store.table_files import save_parquet

_BATCH_ROWS = 20_000


def of_bleu(settings: object) -> TextSettings | None:
    """The settings, if they say how BLEU finds words. A stored run lacks its tokenizer's file."""
    if not (isinstance(settings, TextSettings) and settings.uses(["bleu"])):
        return None
    lacks_file = (settings.bleu_tokenizer or "").startswith("spm-") and not settings.sentencepiece
    return None if lacks_file else settings


def store_words(
    tables: RunTables, settings: TextSettings, systems: Mapping[str, pl.LazyFrame]
) -> None:
    """Fill `bleu_words`, for the examples of the first system, which is the baseline."""
    baseline = next(iter(systems.values()))
    texts = pl.coalesce("references", pl.concat_list("gold"))
    references = (
        baseline.select("id", text=texts, system=None)
        .with_columns(reference=pl.int_ranges(1, pl.col("text").list.len() + 1))
        .explode("text", "reference")
    )
    predictions = (
        examples.join(baseline.select("id"), "id", "semi", maintain_order="left").select(
            "id", text=pl.col("pred").fill_null(""), system=pl.lit(name), reference=None
        )
        for name, examples in systems.items()
    )
    bleu, schema = Bleu(settings), schema_of("bleu_words")
    for number, side in enumerate([references, *predictions]):
        for part, rows in enumerate(side.collect_batches(chunk_size=_BATCH_ROWS)):
            rows = rows.with_columns(run_id=pl.lit(tables.run_id), words=bleu.words(rows["text"]))
            target = tables.file("bleu_words", number, part)
            save_parquet(rows.select(*schema).cast(schema), target, fast=True, lasting=True)
