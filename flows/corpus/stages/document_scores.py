"""Annotating documents with their scores under language models, for `filter`."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.resources import return_free_memory
from tallygram.command.runner import Runner
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.flows.corpus.stages.corpus import BYTES_A_WORD
from tallygram.flows.lm.stages.scoring import score_documents
from tallygram.lm.scoring.kenlm_scorer import KenlmScorer
from tallygram.lm.scoring.scorer import NgramScorer, Scorer
from tallygram.store.exchange import Exchange, Parcel
from tallygram.store.table_files import scan_parquet
from tallygram.tasks.corpus.clean.filtering import Models, open_models, owners_of
from tallygram.tasks.corpus.read.document_blocks import Prepared, block_to_score
from tallygram.tasks.corpus.read.token_blocks import TokenBlock

# A model that does not fit in memory is read once for so many blocks.
_BLOCKS_AT_ONCE = 16
_SCORES = {"line": pl.Int64, "tokens": pl.Int64, "oov": pl.Int64, "perplexity": pl.Float64}


@dataclass(frozen=True)
class _SentModels:
    """The models, for workers that cannot see their folders."""

    parcels: Mapping[Path, Parcel]
    key: object

    def opened(self, settings: FilterSettings) -> Models:
        models = open_models(settings, lambda path: type(path)(self.parcels[path].unpacked()))
        if models.key != self.key:
            raise TallygramError(f"{settings.model} was replaced while in use; run again")
        return models


@dataclass(frozen=True)
class DocumentScores:
    settings: FilterSettings
    models: Models | _SentModels
    corpus_bytes: int

    @classmethod
    def of(
        cls, settings: FilterSettings, models: Models, exchange: Exchange, corpus_bytes: int
    ) -> "DocumentScores":
        if not exchange.files:
            return cls(settings, models, corpus_bytes)
        parcels = {path: exchange.parcel(path) for path in dict.fromkeys(settings.model_files)}
        return cls(settings, _SentModels(parcels, models.key), corpus_bytes)

    def __call__(self, batches: Iterator[pl.DataFrame], scratch: Path) -> Iterator[pl.DataFrame]:
        models = self.models
        if isinstance(models, _SentModels):
            models = models.opened(self.settings)
        runner = Runner(self.settings)
        for scorer in models.scorers:
            if isinstance(scorer, NgramScorer):
                scorer.expect(self.corpus_bytes)
                lookups = scorer.ensemble.lookups
                lookups.memory = runner.shared_memory
                if lookups.tables_repay(self.corpus_bytes // BYTES_A_WORD):
                    lookups.use_tables(runner.workers)
        runner.workers = 1  # the other cores have tasks of their own

        while True:
            sizes, prepared = self._prepared(models, islice(batches, _BLOCKS_AT_ONCE), scratch)
            if not sizes:
                return
            rows = _scores(models, prepared, sum(sizes), scratch, runner)
            for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True):
                yield rows[end - size : end]
            shutil.rmtree(scratch, ignore_errors=True)
            return_free_memory()

    def _prepared(
        self, models: Models, batches: Iterator[pl.DataFrame], scratch: Path
    ) -> tuple[list[int], dict[str, list[Prepared]]]:
        """Save each document for its group's scorer. Their lines count through all the batches."""
        sizes: list[int] = []
        prepared: dict[str, list[Prepared]] = {group: [] for group in models.by_group}
        for batch in batches:
            split, owners = self.settings.split, owners_of(self.settings, batch)
            prose = split == "sentences" or (not split and batch["is_prose"].any())
            for number, (group, scorer) in enumerate(models.by_group.items()):
                file = scratch / f"{len(sizes)}-{number}.bin"
                block = block_to_score(batch["text"], scorer, file, owners == group, prose)
                if block:
                    prepared[group].append(replace(block, lines_before=sum(sizes)))
            sizes.append(batch.height)
        return sizes, prepared


def _scores(
    models: Models,
    prepared: Mapping[str, Sequence[Prepared]],
    documents: int,
    scratch: Path,
    runner: Runner,
) -> pl.DataFrame:
    def scored(name: str, scorers: Mapping[str, Scorer]) -> pl.DataFrame:
        frames = [pl.DataFrame(schema=_SCORES | {"words": pl.Int64})]
        for number, (group, scorer) in enumerate(scorers.items()):
            files = score_documents(scorer, prepared[group], scratch / f"{name}-{number}", runner)
            counted = {"words": pl.col("words") if isinstance(scorer, KenlmScorer) else 0}
            scans = map(scan_parquet, {*files.values()})
            frames += [
                scan.select(*_SCORES, **counted).cast({"words": pl.Int64}).collect()
                for scan in scans
            ]
        rows = pl.select(line=pl.int_range(1, documents + 1))
        return rows.join(pl.concat(frames), "line", "left", maintain_order="left").drop("line")

    scores = scored("own", models.by_group).with_columns(score="perplexity", unknown="oov")
    if models.general:
        general = scored("general", dict.fromkeys(models.by_group, models.general))
        if general["perplexity"].is_infinite().any():
            raise InputError(
                "--general-model gives a document an infinite perplexity, which would rank it "
                "best; use a model smoothed with kneser-ney"
            )
        scores = scores.with_columns(
            unknown=pl.max_horizontal("oov", general["oov"]),
            score=pl.col("perplexity").log(2) - general["perplexity"].log(2),
        )
    # The words that an n-gram model scores. A neural model lacks no word.
    words = np.zeros(documents + 1, np.int64)
    for block in (block for own in prepared.values() for block in own):
        if isinstance(block, TokenBlock):
            sentences = block.load()
            np.add.at(words, sentences.lines, sentences.tokens.lengths)
    return scores.with_columns(
        scored_words=scores["words"].fill_null(0) + pl.Series(words[1:])
    ).drop("words")
