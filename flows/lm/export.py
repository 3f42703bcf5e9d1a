"""Exporting a model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner, meanwhile
from tallygram.flows.lm.stages.uncounted import as_one_model, delivered, flattening_warnings
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.settings.making import ARPA_SUFFIXES, ExportSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.store.cache import scratch_folder
from tallygram.store.outputs import drafting_files
from tallygram.store.table_files import scan_parquet, write_table
from tallygram.tasks.lm.train.shuffle import Partition
from tallygram.tasks.lm.train.spell_ngrams import (
    ArpaSection,
    append_section,
    check_arpa_export,
    shuffle_by_last_word,
    spell_arpa,
    spell_table,
)


def export(settings: ExportSettings, runner: Runner) -> Outcome:
    ensemble = Ensemble.open(settings.model)
    warnings = flattening_warnings(ensemble)
    with scratch_folder() as scratch:
        model = as_one_model(ensemble, scratch, runner)
        if settings.output.name.lower().endswith(ARPA_SUFFIXES):
            warnings += check_arpa_export(model, settings)
            _write_arpa(model, settings.output, scratch, runner)
        else:
            work = [(n, p) for n in range(1, model.order + 1) for p in model.partitions_with(n)]
            files = runner.map("spell", partial(spell_table, model, scratch), work)
            runner.call("write", write_table, scan_parquet(*files), settings.output)
    summary = {key: model.manifest[key] for key in ("ngrams", "counts")}
    notes = [f"N-grams: {sum(summary['ngrams']):,}"]
    return Outcome(summary, [], notes=notes, warnings=warnings, output=settings.output)


def _write_arpa(model: StoredModel, output: Path, scratch: Path, runner: Runner) -> None:
    with drafting_files(output) as drafts:
        section, files = _spelled(model, 1, output, scratch, runner)
        for order in range(2, model.order + 1):
            with meanwhile(partial(append_section, section, files, output, drafts[output])):
                section, files = _spelled(model, order, output, scratch, runner)
        append_section(section, files, output, drafts[output])


def _spelled(
    model: StoredModel, order: int, output: Path, scratch: Path, runner: Runner
) -> tuple[ArpaSection, list[Path]]:
    section = ArpaSection(model, order, scratch / str(order), output.suffix.lower())
    partitions = model.partitions_with(order)
    work: Sequence[int | Partition] = partitions
    if order < model.order:
        task = partial(shuffle_by_last_word, section)
        sizes = runner.map(f"shuffle {order}-grams", task, [*enumerate(partitions)])
        work = delivered(section.exchange, sizes, runner, compiled=True)
    return section, runner.map(f"spell {order}-grams", partial(spell_arpa, section), work)
