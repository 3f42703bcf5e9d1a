"""Filtering documents: their scores, each group's cuts, and each document's fate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from tallygram.curation.cuts import decide, percentiles, score_name
from tallygram.errors import InputError, some_of
from tallygram.lm.scorer import Scorer, open_scorer, refuse_other_tokens
from tallygram.report.new_run import RunTables
from tallygram.report.schemas import SCHEMAS, run_table_file
from tallygram.settings.curation import FilterSettings
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, working_database
from tallygram.store.frames import load_frame, save_frame
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.document_blocks import DocumentBlock, Prepared, block_to_score
from tallygram.tasks.curate.dropped_texts import save_dropped, save_openings
from tallygram.tasks.curate.write_outputs import Fates

# The name for all groups without a model of their own. No --group-model has a blank name.
OTHER_GROUPS = ""
_MOST_GROUPS = 10_000
_SCORES = {"document": pl.Int64, "tokens": pl.Int64, "oov": pl.Int64, "perplexity": pl.Float64}


def prepare_documents(
    scorers: Mapping[str, Scorer], settings: FilterSettings, batch: pl.DataFrame, folder: Path
) -> dict[str, Prepared]:
    """Prepare each document for its group's scorer."""
    prose = settings.split == "sentences"
    save_openings(batch["text"], folder)
    groups = batch.select(_group(batch)).to_series()
    owners = groups.set(~groups.is_in([*scorers]), OTHER_GROUPS)
    blocks = {
        name: block_to_score(batch["text"], scorer, folder / f"{n}.bin", owners == name, prose)
        for n, (name, scorer) in enumerate(scorers.items())
    }
    return {name: block for name, block in blocks.items() if block}


def gather_scores(own: dict[Path, Path], general: dict[Path, Path], block: DocumentBlock) -> None:
    def scored(files: dict[Path, Path]) -> pl.DataFrame:
        frames = [block.scores(name, files).select(*_SCORES) for name in block.prepared]
        return pl.concat([pl.DataFrame(schema=_SCORES), *frames])

    scores = scored(own).with_columns(score="perplexity")
    if general:
        others = scored(general)["perplexity"]
        if others.is_infinite().any():
            raise InputError(
                f"--general-model gives a document of {block.source_name} an infinite perplexity, "
                "which would rank it best; use a model smoothed with kneser-ney"
            )
        scores = scores.with_columns(score=pl.col("perplexity").log(2) - others.log(2))
    rows = block.rows().join(scores, on="document", how="left", maintain_order="left")
    save_frame(block.folder / "scores.bin", rows.select(*_SCORES, "score").drop("document"))


def scored_rows(block: DocumentBlock) -> pl.DataFrame:
    rows = block.rows().hstack(load_frame(block.folder / "scores.bin"))
    return rows.with_columns(_group(rows))


def list_scores(folder: Path, block: DocumentBlock) -> Path:
    path = block.file_in(folder, ".parquet")
    save_parquet(scored_rows(block).select("grp", "score"), path, fast=True)
    return path


def find_cuts(settings: FilterSettings, score_files: Sequence[Path]) -> pl.DataFrame:
    """A row for each group, with its score at each of `percentiles`."""
    wanted = percentiles(settings)
    files = {"scores": score_files}
    with working_database(settings, "finding the percentiles", files) as database:
        groups = frame_of(database, select("curate/group_count")).item()
        if groups > _MOST_GROUPS:
            raise InputError(
                f"--by {settings.by} would make {groups:,} groups, and the limit is "
                f"{_MOST_GROUPS:,}; choose a column with fewer values"
            )
        found = frame_of(database, select("curate/cuts"), percentiles=[*{*wanted.values()}])
    cuts = {name: pl.col("score").filter(percentile=at).first() for name, at in wanted.items()}
    # So that the histogram has a finite range, also where some perplexities are infinite.
    finite = pl.col("score").filter(pl.col("score").is_finite(), pl.col("percentile") < 100)
    return (
        found.group_by("grp").agg(**cuts | {"low": finite.min(), "high": finite.max()}).sort("grp")
    )


def filter_fates(settings: FilterSettings, folder: Path) -> Fates:
    scores = dict.fromkeys(("perplexity", score_name(settings)), pl.Float64)
    return Fates(folder, {**scores, "bucket": pl.String, "dropped": pl.String})


@dataclass(frozen=True)
class FilterPlan:
    settings: FilterSettings
    cuts: pl.DataFrame
    fates: Fates
    tables: RunTables
    excerpts: Path


def divide_block(plan: FilterPlan, work: tuple[int, DocumentBlock]) -> pl.DataFrame:
    """Save its documents' fates, and count them by `grp`, `bucket`, `bin` and `dropped`."""
    (number, block), settings = work, plan.settings
    rows = decide(scored_rows(block), plan.cuts, settings)
    rows = rows.with_columns(pl.col("score").alias(score_name(settings)))
    if settings.report:
        schema = pl.DataFrame(schema=SCHEMAS["documents"])
        listed = pl.concat(
            [schema, rows.with_columns(run_id=pl.lit(plan.tables.run_id))], how="diagonal"
        )
        target = run_table_file(plan.tables.folder, "documents", 0, number)
        save_parquet(listed.select(schema.columns), target, fast=True)
        save_dropped(rows, block, plan.excerpts)
    plan.fates.save(block, rows)
    infinite = pl.col("score").is_infinite().sum().alias("infinite")
    tallies = rows.group_by("grp", "bucket", "bin", "dropped").agg(
        infinite, count=pl.len(), least=pl.min("score"), greatest=pl.max("score")
    )
    return tallies.cast({"count": pl.Int64})


def _group(rows: pl.DataFrame) -> pl.Expr:
    known = pl.col("group").fill_null("") if "group" in rows else pl.repeat("", pl.len())
    return known.alias("grp")


def open_scorers(settings: FilterSettings) -> tuple[dict[str, Scorer], Scorer | None]:
    """The scorer of each group, and that of any general model."""
    names = {OTHER_GROUPS: settings.model, **dict(settings.group_model)}
    opened = partial(open_scorer, how=settings, needs_perplexity=True)
    scorers: dict[str, Scorer] = {group: opened(name) for group, name in names.items()}
    if not settings.general_model:
        return scorers, None
    general = opened(settings.general_model)
    for group, name in names.items():
        refuse_other_tokens(scorers[group], general, [name, settings.general_model])
    return scorers, general


def refuse_nothing_kept(
    settings: FilterSettings, tallies: pl.DataFrame, cuts: pl.DataFrame
) -> None:
    if not tallies["dropped"].has_nulls():
        low, high = cuts.select(pl.min("low"), pl.max("high")).fill_null(float("inf")).row(0)
        rules = ", ".join(tallies["dropped"].unique().sort())
        raise InputError(
            f"none of {tallies['count'].sum():,} documents passes ({rules}), so nothing is "
            f"written; nearly all have a {score_name(settings)} from {low:.4g} to {high:.4g}, "
            "so widen the limits"
        )


def filter_warnings(
    settings: FilterSettings, groups: pl.DataFrame, tallies: pl.DataFrame
) -> list[str]:
    warnings = []
    if infinite := tallies["infinite"].sum():
        warnings.append(
            f"{infinite:,} document(s) have an infinite perplexity, and count as tail; a model "
            "smoothed with kneser-ney would rank them"
        )
    if empty := groups["empty"].sum():
        warnings.append(f"{empty:,} empty document(s) have no perplexity, and are dropped")
    if unused := [name for name, _ in settings.group_model if name not in groups["grp"]]:
        warnings.append(f"--group-model names {some_of(unused)}, which no document has")
    if settings.by and "" in groups["grp"]:
        warnings.append(f"the documents without a {settings.by!r} are one group")
    return warnings
