"""Building a model's lookup table ahead of its use."""

from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.command.numbers import figure
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.lm.scoring.ensemble import components_of
from tallygram.lm.scoring.lookup_table import build_table, keep_table, table_bytes
from tallygram.store.cache import cache_folder


def build_lookup_table(folder: Path, runner: Runner) -> Outcome:
    models = [component.model for component in components_of(folder)]
    size = sum(map(table_bytes, models))
    if size > runner.shared_memory:
        raise InputError(
            f"the lookup table takes {figure(size / 1e6, decimals=0)} MB, and --memory leaves it "
            f"{figure(max(runner.shared_memory, 0) / 1e6, decimals=0)} MB; raise that, or prune "
            "the model. Scoring also works without a table"
        )
    for model in models:
        model.require_sentence_marks()
        keep_table(build_table(model, runner.workers))
    summary = {"ngrams": sum(sum(model.manifest["ngrams"]) for model in models), "bytes": size}
    printed = [PrintedTable.of_figures("Lookup table", summary)]
    return Outcome(summary, printed, [f"Kept in {cache_folder()}"])
