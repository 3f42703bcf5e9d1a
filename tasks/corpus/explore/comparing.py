"""Comparing corpora, which are known here by their numbers. The baseline is 0."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError, some_of
from tallygram.command.imports import require_package
from tallygram.corpus.ngram_counter import CountedText, count_ngrams
from tallygram.corpus.settings.drift import DriftSettings
from tallygram.inputs.sources import Source, find_sources, fresh_sources
from tallygram.lm.scoring.neural_scorer import NeuralScorer
from tallygram.lm.scoring.scorer import Scorer
from tallygram.lm.scoring.scores import perplexity
from tallygram.lm.settings.neural import short_name
from tallygram.sql.engine import Connection, select
from tallygram.sql.working import frame_of, working_database
from tallygram.store.arrays import load_array, save_arrays
from tallygram.store.table_files import load_frame, save_frame, save_parquet
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock, Prepared, block_to_score
from tallygram.text.parts import parted_by, split_parts
from tallygram.text.tokenizers import tokenizer_of

# Every two are compared, so the work grows with the square of this.
_MOST_CORPORA = 1000

MODEL = "model"
_SCORES = {
    "document": pl.Int64,
    "tokens": pl.Int64,
    "log10_prob": pl.Float64,
    "perplexity": pl.Float64,
}
_COUNTS = {"n": pl.Int32, "ngram": pl.String, "count": pl.Int64}
_PAIR = ["baseline", "corpus"]


def measure_block(
    settings: DriftSettings, scorer: Scorer | None, batch: pl.DataFrame, folder: Path
) -> dict[str, Prepared]:
    """Save its n-grams' counts and its documents' lengths, and prepare it for any model."""
    parts, owners = split_parts(batch["text"])
    tokens, _ = tokenizer_of(vars(settings)).encode(parts)
    documents = pl.DataFrame({"document": owners}).with_columns(source=pl.lit(""))
    tables = count_ngrams(CountedText.of([tokens], documents), {1, *settings.ngrams})
    counts = [pl.DataFrame(table.select([*_COUNTS])) for table in tables]
    save_frame(folder / "ngrams.bin", pl.concat([pl.DataFrame(schema=_COUNTS), *counts]))
    lengths = np.bincount(owners, tokens.lengths).astype(tokens.lengths.dtype)
    save_arrays(folder / "lengths.bin", [lengths])
    texts = parted_by(batch["text"], "\n\n")
    prose = batch["is_prose"].any()
    block = scorer and block_to_score(texts, scorer, folder / "text.bin", prose=prose)
    return {MODEL: block} if block else {}


def label_block(score_files: dict[Path, Path], owned: tuple[int, DocumentBlock]) -> None:
    """Save its n-grams, and its documents' lengths and scores, under its corpus's number."""
    corpus, block = owned
    scores = block.scores(MODEL, score_files) if block.prepared else pl.DataFrame(schema=_SCORES)
    lengths = pl.Series(load_array(block.folder / "lengths.bin", 0))
    rows = block.rows().select("document", corpus=corpus, length=lengths.set(lengths == 0, None))
    rows = rows.join(scores.select(*_SCORES), on="document", how="left")
    save_parquet(rows, block.folder / "measures.parquet", fast=True)
    counts = load_frame(block.folder / "ngrams.bin").with_columns(corpus=corpus)
    save_parquet(counts, block.folder / "block_counts.parquet", fast=True)


def compare_corpora(
    settings: DriftSettings, names: list[str], blocks: Sequence[DocumentBlock]
) -> dict[str, pl.DataFrame]:
    """Make the run's tables, by their names."""
    files = {
        view: [block.folder / f"{view}.parquet" for block in blocks]
        for view in ("block_counts", "measures")
    }
    with working_database(settings, "comparing the corpora", files) as database:
        database.execute(f"create table counts as\n{select('corpus/corpus_ngrams')}")
        corpora = frame_of(database, select("corpus/corpora"))
        corpora = corpora.with_columns(
            perplexity=perplexity(pl.col("log10_prob"), pl.col("tokens"))
        )
        _refuse_unusable(settings, names, corpora)
        pairs = _pairs(database, len(names))
        query = select("corpus/changed_ngrams")
        changed = frame_of(database, query, k=settings.k, lengths=[*settings.ngrams])
    tables = {
        "corpora": corpora.with_columns(cluster="corpus"),
        "drift": pairs,
        "changed_ngrams": changed.with_columns(baseline=0),
    }
    spelled = pl.selectors.by_name(_PAIR, require_all=False).replace_strict(dict(enumerate(names)))
    tables = {name: rows.with_columns(spelled) for name, rows in tables.items()}
    return tables | ({"linkage": _linkage(pairs, settings.linkage)} if len(names) > 2 else {})


def _refuse_unusable(settings: DriftSettings, names: list[str], corpora: pl.DataFrame) -> None:
    filled = set(corpora.filter(pl.col("words") > 0)["corpus"])
    wordless = [name for number, name in enumerate(names) if number not in filled]
    if wordless:
        raise InputError(
            f"there are no words to compare in {some_of(wordless)}; check the files and "
            "--text-column, or leave them out"
        )
    if corpora["perplexity"].is_infinite().any():
        raise InputError(
            f"{settings.model} gives some documents an infinite perplexity, and those have no "
            "distance; use a model smoothed with kneser-ney"
        )


def _pairs(database: Connection, corpora: int) -> pl.DataFrame:
    numbers = pl.select(baseline=pl.int_range(corpora, dtype=pl.Int32))
    pairs = numbers.join(numbers.select(corpus="baseline"), how="cross")
    alike = frame_of(database, select("corpus/similarities"), corpora=corpora)
    pairs = pairs.join(alike, on=_PAIR, how="left").with_columns(
        pl.col("cosine", "tfidf_cosine").fill_null(0), pl.col("oov_rate").fill_null(1)
    )
    for measure in ("length", "perplexity"):
        half = frame_of(database, select("corpus/wasserstein"), measure=measure)
        both = pl.concat([half, half.with_columns(baseline="corpus", corpus="baseline")])
        pairs = pairs.join(both.rename({"distance": f"{measure}_wasserstein"}), _PAIR, "left")
    return pairs.filter(pl.col("baseline") != pl.col("corpus")).sort(_PAIR)


def _linkage(pairs: pl.DataFrame, method: str) -> pl.DataFrame:
    from scipy.cluster.hierarchy import linkage

    distances = 1 - pairs.filter(pl.col("baseline") < pl.col("corpus"))["tfidf_cosine"].to_numpy()
    # Ward's method needs Euclidean distances, here those between the unit vectors.
    merges = linkage(np.sqrt(2 * distances) if method == "ward" else distances, method)
    rows = pl.DataFrame(merges, ["first", "second", "distance", "size"], orient="row")
    return rows.with_columns(cluster=pl.int_range(pl.len()) + pl.len() + 1)


def find_corpora(settings: DriftSettings, spool: Path) -> dict[str, list[Source]]:
    named = []
    for place, (name, item) in enumerate(settings.corpora):
        files = find_sources([item], spool)
        if not settings.each_file:
            files = fresh_sources(files, settings.newest, settings.max_age) if place else files
            named.append((name or item.label or item.pattern, files))
        else:
            named += [(f"{name}: {file.name}" if name else file.name, [file]) for file in files]
    if settings.last:
        named = sorted(named, key=lambda each: (each[1][0].stamp()[1], each[0]))[-settings.last :]
    if settings.each_file:
        fresh_sources([files[0] for _, files in named], True, settings.max_age)
    if not 2 <= len(named) <= _MOST_CORPORA:
        raise InputError(f"there are {len(named):,} corpora; give from 2 to {_MOST_CORPORA:,}")
    names = pl.Series([name for name, _ in named])
    twice = names.filter(names.is_duplicated()).unique().to_list()
    if twice:
        raise InputError(f"two corpora are called {some_of(twice)}; name each, as NAME=INPUT")
    if len(named) > 2:
        require_package("scipy", "clustering three or more corpora")
    return dict(named)


def drift_signature(settings: DriftSettings, scorer: Scorer | None, has_prose: bool) -> str:
    terms = {name: getattr(settings, name) for name in ("tokenizer", "keep_case", "documents")}
    terms["model"] = short_name(settings.model) if settings.model else "none"
    if isinstance(scorer, NeuralScorer):
        terms |= {"revision": scorer.revision[:12], "window": scorer.window}
    if has_prose:  # left out otherwise, so that stored runs keep their series
        terms["split"] = "sentences"
    return "drift" + "".join(f"|{name}:{value}" for name, value in terms.items())


def metric_rows(settings: DriftSettings, found: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """List each corpus against the first, in the rows that gates and `history` read."""
    names, sizes = found["corpora"]["corpus"], found["corpora"].select("corpus", n="documents")
    pairs = found["drift"].filter(baseline=names[0]).drop("baseline")
    rows = pairs.unpivot(index="corpus", variable_name="metric").drop_nulls("value")
    # Today's file has a new name every day, and its figures must still form one trend.
    system = pl.col("corpus").replace(names[-1], "newest") if settings.last else pl.col("corpus")
    rows = rows.join(sizes, on="corpus", maintain_order="left")
    return rows.with_columns(system=system, slice=None, ci_low=None, ci_high=None)
