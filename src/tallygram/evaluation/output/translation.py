"""Why one translation system beats another, for templates/translation.html."""

import math
from collections import Counter, defaultdict
from operator import itemgetter
from typing import Any

import polars as pl

from tallygram.command.resources import Resources
from tallygram.evaluation.metrics.ngram_gains import differing_ngrams
from tallygram.evaluation.output.mistakes import marked_texts
from tallygram.runs.kinds import Scan, run_kind
from tallygram.runs.run import Run
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of, working_database

_NGRAMS_SHOWN = 12
# Counting n-grams costs far more than BLEU does, so beyond this much text a page takes a sample.
_MOST_BYTES = 8_000_000


def translation_section(run: Run, scan: Scan) -> dict[str, Any]:
    section = {"citations": run_kind(run.kind).citations(run, scan), "ngrams": {}, "word_f1": {}}
    words = scan("bleu_words")
    size = words.select(pl.col("words").str.len_bytes().cast(pl.Int64).sum()).collect().item()
    if not size:
        return section
    ids = words.filter(reference=1).select("id").collect()["id"]
    chosen = ids.sample(math.ceil(len(ids) * min(_MOST_BYTES / size, 1)), seed=0)
    # Every word carries these keys, and short ones are far quicker to join.
    keys = pl.lit("").alias("run_id"), pl.col("id").rank("dense").cast(pl.Int32)
    sample = words.filter(pl.col("id").is_in(chosen.implode())).with_columns(keys).collect()
    pairs = scan("comparisons").select("baseline", "system").unique().collect().rows()
    with working_database(Resources.restored(run.settings), "comparing n-grams") as database:
        database.register("bleu_words", sample.to_arrow())
        database.register("ngram_gains", differing_ngrams(sample, pairs).to_arrow())
        ngrams = frame_of(database, select("evaluation/telling_ngrams"), most=10 * _NGRAMS_SHOWN)
        bands = frame_of(database, select("evaluation/word_f1"))
    bands = bands.filter(pl.col("frequency") != "0")
    systems = sample["system"].drop_nulls().unique(maintain_order=True)
    return section | {
        "sample": (len(chosen), len(ids)) if len(chosen) < len(ids) else None,
        "ngrams": {name: _without_parts(ngrams.filter(system=name).to_dicts()) for name in systems},
        "bands": dict(bands.select("frequency", "reference_words").rows()),
        "word_f1": {
            name: dict(bands.filter(system=name).select("frequency", "f1").rows())
            for name in systems
        },
        "length_ratios": _length_ratios(scan),
    }


def _without_parts(rows: list[dict[str, Any]]) -> dict[bool, list[dict[str, Any]]]:
    """Give the gains and the losses, less any n-gram whose matches all lie in a longer one."""
    counts = itemgetter("matches", "baseline_matches")
    alike = defaultdict(list)
    for row in rows:
        alike[counts(row)].append(f" {row['ngram']} ")

    def is_part(row: dict[str, Any]) -> bool:
        own = f" {row['ngram']} "
        return any(own in other and own != other for other in alike[counts(row)])

    whole = [row for row in rows if not is_part(row)]
    return {
        gained: [row for row in whole if row["gained"] == gained][:_NGRAMS_SHOWN]
        for gained in (True, False)
    }


def with_own_matches(change: dict[str, Any]) -> dict[str, Any]:
    """Mark, in each system's text, the reference's words that the other system lacks."""
    if change["metric"] not in ("bleu", "chrf", "chrf++", "ter"):
        return change
    gold, *texts = (change[name] or "" for name in ("gold", "baseline_pred", "pred"))
    shown = marked_texts([(gold, text) for text in texts])
    sides = [pieces for _, pieces in shown]
    matched = [Counter(word.lower() for word, is_match in side if is_match) for side in sides]
    marked = [[(piece, False) for piece, _ in shown[0][0]]]
    for side, other in zip(sides, matched[::-1], strict=True):
        marked.append([])
        for piece, is_match in side:
            other[piece.lower()] -= is_match
            marked[-1].append((piece, is_match and other[piece.lower()] < 0))
    return change | {"marked": marked}


def _length_ratios(scan: Scan) -> dict[str, float | None]:
    """Each system's ratio. A comparison of stored runs has them only beside each other."""
    wanted = pl.col("slice").is_null() & (pl.col("metric") == "bleu_length_ratio")
    compared = scan("comparisons").filter(wanted)
    sources = (
        compared.select("baseline", "baseline_value"),
        compared.select("system", "value"),
        scan("metrics").filter(wanted).select("system", "value"),
    )
    return {name: value for source in sources for name, value in source.collect().rows()}
