"""Filtering documents: their scores, each group's cuts, and which documents go."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.corpus.cuts import decide, percentiles, score_name
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.lm.scoring.kenlm_scorer import PREPARING_FLAGS
from tallygram.lm.scoring.scorer import (
    NgramScorer,
    Scorer,
    open_scorer,
    refuse_other_tokens,
    share_memory,
)
from tallygram.lm.settings.neural import ModelName
from tallygram.runs.new_run import RunTables, schema_of
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, working_database
from tallygram.store.table_files import save_parquet
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.pieces import Block
from tallygram.text.spellings import respellings, twins

# The name for all groups without a model of their own. No --group-model has a blank name.
OTHER_GROUPS = ""
_MOST_GROUPS = 10_000


@dataclass(frozen=True)
class Models:
    by_group: Mapping[str, Scorer]
    general: Scorer | None

    @property
    def scorers(self) -> list[Scorer]:
        return [*self.by_group.values(), *([self.general] if self.general else [])]

    def release(self) -> None:
        """Free the memory of their lookup tables."""
        for scorer in self.scorers:
            if isinstance(scorer, NgramScorer):
                scorer.ensemble.lookups.release()

    @property
    def key(self) -> object:
        keys = {group: scorer.key for group, scorer in self.by_group.items()}
        return [keys, self.general and self.general.key]


def owners_of(settings: FilterSettings, batch: pl.DataFrame) -> pl.Series:
    """For each document, the group whose model scores it."""
    groups = batch.select(_group(batch)).to_series()
    if settings.group_model:
        groups = groups.replace(group_spellings(settings, groups.unique()))
    return groups.set(~groups.is_in([OTHER_GROUPS, *dict(settings.group_model)]), OTHER_GROUPS)


def list_groups(block: Block) -> pl.Series:
    rows = block.annotated("line", "group")
    return rows.select(_group(rows).unique()).to_series()


def group_spellings(settings: FilterSettings, groups: pl.Series) -> dict[str, str]:
    """Give one name to a group that is spelled in several ways: that of its model, if any."""
    return {} if settings.fold == "none" else respellings(groups, dict(settings.group_model))


def scored_rows(block: Block, spellings: Mapping[str, str]) -> pl.DataFrame:
    rows = block.rows()
    if spellings and "group" in rows:
        rows = rows.with_columns(pl.col("group").replace(spellings))
    return rows.with_columns(_group(rows))


def list_scores(folder: Path, spellings: Mapping[str, str], block: Block) -> Path:
    path = block.file_in(folder, ".parquet")
    save_parquet(scored_rows(block, spellings).select("grp", "score"), path, fast=True)
    return path


def find_cuts(settings: FilterSettings, score_files: Sequence[Path]) -> pl.DataFrame:
    """Give a row for each group, with its score at each of `percentiles`."""
    wanted = percentiles(settings)
    files = {"scores": score_files}
    with working_database(settings, "finding the percentiles", files) as database:
        groups = frame_of(database, select("corpus/group_count")).item()
        if groups > _MOST_GROUPS:
            raise InputError(
                f"--by {settings.by} would make {groups:,} groups, and the limit is "
                f"{_MOST_GROUPS:,}; choose a column with fewer values"
            )
        found = frame_of(database, select("corpus/cuts"), percentiles=[*{*wanted.values()}])
    cuts = {name: pl.col("score").filter(percentile=at).first() for name, at in wanted.items()}
    # So that the histogram has a finite range, also where some perplexities are infinite.
    finite = pl.col("score").filter(pl.col("score").is_finite(), pl.col("percentile") < 100)
    cuts |= {"low": finite.min(), "high": finite.max()}
    return found.group_by("grp").agg(**cuts).sort("grp")


def new_decisions(settings: FilterSettings, folder: Path) -> Decisions:
    scores = dict.fromkeys(("perplexity", score_name(settings)), pl.Float64)
    return Decisions(folder, {**scores, "bucket": pl.String, "dropped": pl.String})


@dataclass(frozen=True)
class FilterPlan:
    settings: FilterSettings
    spellings: Mapping[str, str]
    cuts: pl.DataFrame
    decisions: Decisions


def divide_block(plan: FilterPlan, block: Block) -> pl.DataFrame:
    """Save its documents' decisions, and count them by `grp`, `bucket`, `bin` and `dropped`."""
    rows = _decided(plan, block)
    plan.decisions.save(block, rows)
    tallies = rows.group_by("grp", "bucket", "bin", "dropped").agg(
        pl.sum("unknown"),
        words=pl.sum("scored_words"),
        infinite=pl.col("score").is_infinite().sum(),
        count=pl.len(),
        least=pl.min("score"),
        greatest=pl.max("score"),
    )
    return tallies.cast({"count": pl.Int64})


def _decided(plan: FilterPlan, block: Block) -> pl.DataFrame:
    rows = decide(scored_rows(block, plan.spellings), plan.cuts, plan.settings)
    return rows.with_columns(pl.col("score").alias(score_name(plan.settings)))


def describe_scores(plan: FilterPlan, block: Block, decided: pl.DataFrame) -> pl.DataFrame:
    rows = scored_rows(block, plan.spellings)
    return rows.select("score", group=pl.col("grp").replace("", None))


def list_documents(plan: FilterPlan, tables: RunTables, block: Block) -> None:
    """Save the block's rows of the view `documents`."""
    schema = pl.DataFrame(schema=schema_of("documents"))
    listed = _decided(plan, block).with_columns(run_id=pl.lit(tables.run_id))
    listed = pl.concat([schema, listed], how="diagonal")
    target = tables.file("documents").with_name(f"000-{block.documents_before:012d}.parquet")
    save_parquet(listed.select(schema.columns), target, fast=True)


def _group(rows: pl.DataFrame) -> pl.Expr:
    known = pl.col("group").fill_null("") if "group" in rows else pl.repeat("", pl.len())
    return known.alias("grp")


def open_models(
    settings: FilterSettings, place_of: Callable[[Path], Path] = lambda path: path
) -> Models:
    """Open the scorer of each group, and that of any general model."""
    names = {OTHER_GROUPS: settings.model, **dict(settings.group_model)}
    alike = twins(names)
    if alike and settings.fold != "none":
        raise InputError(
            f"--group-model names {some_of(alike[0])}, which are one group; give it one model, "
            "or pass --fold none"
        )

    def opened(name: ModelName, group: str) -> Scorer:
        file = dict(settings.group_tokenizer).get(group, settings.tokenizer_file)
        how = replace(settings, tokenizer_file=file and place_of(file))
        model = place_of(name) if isinstance(name, Path) else name
        return open_scorer(model, how=how, needs_perplexity=True)

    scorers = {group: opened(name, group) for group, name in names.items()}
    general = opened(settings.general_model, OTHER_GROUPS) if settings.general_model else None
    share_memory([*scorers.values(), general])
    if not (general and settings.general_model):
        return Models(scorers, None)
    for group, name in names.items():
        refuse_other_tokens(scorers[group], general, [name, settings.general_model])
    return Models(scorers, general)


def refuse_nothing_kept(
    settings: FilterSettings, tallies: pl.DataFrame, cuts: pl.DataFrame
) -> None:
    if not tallies.drop_nulls("bucket")["dropped"].has_nulls():
        low, high = cuts.select(pl.min("low"), pl.max("high")).fill_null(float("inf")).row(0)
        judged = tallies.drop_nulls("dropped")["count"].sum()
        rules = ", ".join(tallies["dropped"].drop_nulls().unique().sort())
        raise InputError(
            f"none of {judged:,} documents passes ({rules}), so nothing is "
            f"written; nearly all have a {score_name(settings)} from {low:.4g} to {high:.4g}, "
            "so widen the limits"
        )


def refuse_unfit_models(settings: FilterSettings, tallies: pl.DataFrame) -> None:
    """Refuse to choose documents by a model that was not meant for them, or cannot read them."""
    others = sorted({*tallies["grp"]} - {name for name, _ in settings.group_model} - {""})
    unused = _unused_models(settings, tallies)
    if others and unused:
        raise InputError(
            f"--group-model names {some_of(unused)}, which no document has as its {settings.by!r}, "
            f"while {settings.model} would score {some_of(others)}; name one of those, or leave "
            "that --group-model out"
        )
    # Text that the model cannot read is what a filter is there to drop, so only the rest counts.
    kept = tallies.filter(pl.col("dropped").is_null(), pl.col("words") > 0)
    shares = kept.group_by("grp").agg(share=pl.sum("unknown") / pl.sum("words"))
    unread = shares.filter(pl.col("share") > settings.unknown_limit).sort("grp")
    if (settings.has_rule or settings.has_kenlm_model) and unread.height:
        group, share = unread.row(0)
        model = str(dict(settings.group_model).get(group, settings.model))
        model += f" or {settings.general_model}" if settings.general_model else ""
        where = f" where {settings.by} is {group!r}" if settings.by else ""
        cure = "use a model of the text's language, case and tokenization"
        cure += f", {PREPARING_FLAGS}" if settings.has_kenlm_model else ""
        raise InputError(
            f"{model} does not know {share:.0%} of the words that would be kept{where}, so the "
            f"scores say little; {cure}, or pass --max-unknown 1 to filter by them all the same"
        )


def _unused_models(settings: FilterSettings, tallies: pl.DataFrame) -> list[str]:
    return [name for name, _ in settings.group_model if name not in tallies["grp"]]


def list_warnings(
    settings: FilterSettings, groups: pl.DataFrame, tallies: pl.DataFrame
) -> list[str]:
    warnings = []
    infinite, empty = tallies["infinite"].sum(), groups["empty"].sum()
    unused = _unused_models(settings, tallies)
    if infinite:
        warnings.append(
            f"{infinite:,} document(s) have an infinite perplexity, and count as tail; a model "
            "smoothed with kneser-ney would rank them"
        )
    if empty:
        warnings.append(f"{empty:,} empty document(s) have no perplexity, and are dropped")
    if unused:
        warnings.append(f"--group-model names {some_of(unused)}, which no document has")
    if settings.by and "" in groups["grp"]:
        warnings.append(f"the documents without a {settings.by!r} are one group")
    return warnings
