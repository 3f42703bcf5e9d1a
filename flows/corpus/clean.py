"""Cleaning by rules: measure each document, judge it by the limits, and write those that pass."""

from collections import Counter
from functools import partial

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.settings.rules import RULES, CleanSettings
from tallygram.flows.corpus.stages.account import Step
from tallygram.flows.corpus.stages.annotation import AnnotatedCorpus, Cleaning, annotate, cleaning
from tallygram.flows.corpus.stages.writing import write_if_gates_hold
from tallygram.runs.new_run import RunTables
from tallygram.tasks.corpus.clean.annotate import EachBatch
from tallygram.tasks.corpus.clean.apply_rules import (
    count_failures,
    decide_by_rules,
    decision_columns,
    describe_failures,
    measure_documents,
)
from tallygram.tasks.corpus.clean.decisions import Decisions
from tallygram.tasks.corpus.clean.rule_histograms import (
    rule_histograms,
    tally_languages,
    tally_values,
)

_MOST_LOST_BY_LENGTH = 0.75


def clean(settings: CleanSettings, runner: Runner) -> Outcome:
    with cleaning(runner) as work:
        corpus = _measured(settings, work)
        _refuse_other_lengths(settings, corpus)
        decisions = Decisions(work.scratch / "decisions", decision_columns(settings))
        reasons = corpus.map_blocks("divide", partial(decide_by_rules, settings, decisions))
        add_tables = partial(_add_histograms, settings, corpus)
        step = Step("clean", _signature(settings), describe_failures, add_tables=add_tables)
        division = write_if_gates_hold(settings, corpus, decisions, reasons, step)
    return division.outcome(settings.output)


def _add_histograms(settings: CleanSettings, corpus: AnnotatedCorpus, tables: RunTables) -> None:
    if rules := settings.rules_in_force:
        tallies = pl.concat(corpus.map_blocks("histograms", partial(tally_values, rules)))
        tables.write("rule_histograms", rule_histograms(rules, tallies))
    if settings.language:
        found = pl.concat(corpus.map_blocks("languages", tally_languages))
        counts = found.group_by("language").sum().sort(-pl.col("documents"), "language")
        tables.write("languages", counts)


def _signature(settings: CleanSettings) -> str:
    parts = ["clean"]
    if settings.language:
        parts.append(f"language:{','.join(sorted({*settings.language}))}")
    for name, limit in sorted(dict(settings.rule).items()):
        parts.append(f"{name}:off" if limit is None else f"{name}:{limit:.12g}")
    return "|".join(parts)


def _measured(settings: CleanSettings, work: Cleaning) -> AnnotatedCorpus:
    reader = DocumentReader(settings, with_records=settings.output is not None)
    with_language = bool(settings.language)
    annotator = EachBatch(partial(measure_documents, with_language))
    key = ["rule values", [(rule.column, rule.matches) for rule in RULES], with_language]
    return annotate(work, settings.inputs, reader, lambda _: annotator, key)


def _refuse_other_lengths(settings: CleanSettings, corpus: AnnotatedCorpus) -> None:
    """Sentences or books are not junk for their length, and the default limits are for pages."""
    named = dict(settings.rule)
    rules = [r for r in settings.rules_in_force if r.column == "words" and r.name not in named]
    found = corpus.map_blocks("lengths", partial(count_failures, rules))
    by_block = dict(zip(corpus.blocks, found, strict=True))
    if not any(counts["texts"] for counts in found):
        raise corpus.without_text()

    # Plain text is also looked at apart, or enough pages beside it would hide its loss.
    for shards in (corpus.shards, [shard for shard in corpus.shards if shard.format == "txt"]):
        own = (by_block[block] for shard in shards for block in shard.blocks)
        counts = sum(own, Counter[str]())
        for rule in rules:
            if counts[rule.name] > _MOST_LOST_BY_LENGTH * counts["texts"]:
                others = f" and {len(shards) - 1} more" if shards[1:] else ""
                side = "under" if rule.bound == "low" else "over"
                raise InputError(
                    f"{shards[0].source.name}{others}: {counts[rule.name]:,} of "
                    f"{counts['texts']:,} documents (lines or records) have {side} {rule.limit:,} "
                    f"words, and would go for that alone; pass --rule {rule.name}=off or another "
                    f"limit to keep them, or --rule {rule.name}={rule.limit} to drop them"
                )
