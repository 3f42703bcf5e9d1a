"""The Python API. Keyword arguments are the commands' flags, with _ for -."""

import inspect
import os
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from tallygram.command.dispatch import check_outputs, run_command
from tallygram.command.errors import InputError, TallygramWarning
from tallygram.command.inspection import InfoSettings, SqlSettings
from tallygram.command.options import SettingsError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.command.signatures import shows_options
from tallygram.command.table import COMMANDS
from tallygram.corpus.folders import Counts, VectorSet
from tallygram.corpus.index.stored_index import Index
from tallygram.evaluation.settings.shared import AnswerSettings
from tallygram.evaluation.sides.metric_functions import take_functions
from tallygram.inputs.memory import as_inputs, example_inputs
from tallygram.inputs.token_lists import scoring_inputs, training_inputs
from tallygram.lm.model import Model
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.settings.using import RowSettings
from tallygram.remote.staging import Chosen, with_local_copies
from tallygram.runs.report import Report
from tallygram.runs.settings.gates import Monitoring
from tallygram.runs.temporary import TemporaryReport
from tallygram.sql.connecting import connect as connect_to
from tallygram.sql.engine import Connection
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import COUNTS, INDEX, VECTOR_SET, kind_of
from tallygram.store.table_files import scan_parquet, write_table

__all__ = ["Counts", "Index", "Model", "Report", "VectorSet"]

PathLike = str | os.PathLike[str]
Output = PathLike | None
Opened = TypeVar("Opened")
Stored = TypeVar("Stored", Counts, Index, Model, Report, VectorSet)


def train(inputs: Any, output: Output = None, **settings: Any) -> Model:
    """Train on paths, a list of sentences or a data frame; or merge counts and models.

    A sentence is a text, or a list of tokens. Without `output`, the model lies in a temporary
    folder for as long as it is in use.
    """
    return _folder(Model, "train", output, settings | training_inputs(inputs, settings))


def smooth(model: PathLike, output: Output = None, **settings: Any) -> Model:
    """Smooth a model's stored counts another way."""
    return _folder(Model, "smooth", output, settings, model=model)


def mix(models: Sequence[PathLike], output: Output = None, **settings: Any) -> Model:
    """Mix models, with `weights` or with weights fitted on `held_out` text."""
    return _folder(Model, "mix", output, settings, models=list(models))


def prune(model: PathLike, output: Output = None, **settings: Any) -> Model:
    """Shrink a model or a mixture to a `threshold`, to `max_ngrams` or to a lower `order`."""
    return _folder(Model, "prune", output, settings, model=model)


def import_arpa(arpa: PathLike, output: Output = None, **settings: Any) -> Model:
    """Read an ARPA file as a model, which has probabilities and backoffs but no counts."""
    return _folder(Model, "import", output, settings, arpa=arpa)


def export(model: PathLike, output: PathLike, **settings: Any) -> None:
    """Write a model as ARPA or as a table, by the ending of `output`."""
    _run("export", settings, model=model, output=output)


def check(model: PathLike, **settings: Any) -> dict[str, Any]:
    """Verify a model's files and distributions. Raises InputError if either is wrong."""
    return _run("check", settings, model=model).summary


def predict(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> pl.DataFrame:
    """The likeliest next words of many contexts. For one, use `Model.predict`."""
    return _rows("predict", output, settings, model=model, inputs=inputs)


def generate(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> pl.DataFrame:
    """Continue many prompts. For one, use `Model.generate`."""
    return _rows("generate", output, settings, model=model, inputs=inputs)


def cloze(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> pl.DataFrame:
    """Fill the blanks of many texts. For one, use `Model.cloze`."""
    return _rows("cloze", output, settings, model=model, inputs=inputs)


def rescore(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> pl.DataFrame:
    """Rerank n-best lists: rows of `id`, `text` and `score`."""
    return _rows("rescore", output, settings, model=model, inputs=inputs)


def pairs(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> pl.DataFrame:
    """Choose the likelier sentence of each minimal pair: rows of `good` and `bad`."""
    return _rows("pairs", output, settings, model=model, inputs=inputs)


def classify(
    models: Mapping[str, PathLike], inputs: Any, output: Output = None, **settings: Any
) -> pl.DataFrame:
    """Label each text with the class whose model fits it best."""
    return _rows("classify", output, settings, model=models, inputs=inputs)


def load(folder: PathLike) -> Model | Report | VectorSet | Counts | Index:
    """Open a model, a vector set, a count table, an index, or the latest run of a report."""
    return _opened(_of_its_kind, folder)


def _of_its_kind(folder: Path) -> Model | Report | VectorSet | Counts | Index:
    kind = kind_of(folder)
    if kind == COUNTS:
        return Counts(folder)
    if kind == INDEX:
        return Index(folder)
    if kind == VECTOR_SET:
        return VectorSet(folder)
    return Report(folder) if kind == "report" else Model(folder)


def score(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> dict[str, Any]:
    """A model's perplexity on paths, a list of sentences or a data frame of any size."""
    inputs = scoring_inputs(
        inputs, settings, model, lambda: _opened(Ensemble.open, model).tokenizer
    )
    return _run("score", settings, model=model, inputs=inputs, output=output).summary


def evaluate_labels(
    *,
    gold: Any,
    pred: Any = None,
    output: Output = None,
    systems: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Report:
    """Evaluate labels. Each side is a path, a list, a dict from id to label, or a data frame.

    To compare several systems, give `systems`, a dict from name to predictions, in place of `pred`.
    """
    if settings.get("input_format") == "matrix" and hasattr(gold, "tolist"):
        gold = gold.tolist()  # elsewhere, an array with two axes holds probabilities
    return _report("eval labels", output, settings, **example_inputs(gold, pred, systems))


def evaluate_text(
    *,
    gold: Any,
    pred: Any = None,
    output: Output = None,
    systems: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Report:
    """Evaluate texts, given as for `evaluate_labels`. A list in a gold row is its references."""
    return _report("eval text", output, settings, **example_inputs(gold, pred, systems))


def evaluate_tags(
    *,
    gold: Any,
    pred: Any = None,
    output: Output = None,
    systems: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Report:
    """Evaluate tags, given as CoNLL files or as for `evaluate_labels` with a list in each row."""
    return _report("eval tags", output, settings, **example_inputs(gold, pred, systems))


def evaluate_scores(
    *,
    pred: Any = None,
    gold: Any = None,
    output: Output = None,
    systems: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Report:
    """Evaluate ready-made scores, given as for `evaluate_labels`, or as a harness's log."""
    return _report("eval scores", output, settings, **example_inputs(gold, pred, systems))


def trace(
    index: PathLike,
    texts: Any = None,
    output: Output = None,
    *,
    systems: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Report:
    """Find what texts copy from an index's corpus. They are given as `pred` is to an evaluation."""
    if systems is not None and texts is not None:
        raise InputError("give either texts, or systems as a dict from name to texts")
    given = example_inputs(None, texts, systems)["pred"]
    return _report("trace", output, settings, index=index, texts=given)


def compare(baseline: PathLike, report: PathLike, output: Output = None, **settings: Any) -> Report:
    """Test how `report` differs from `baseline`. The result is in `comparisons`."""
    for name, given in (("baseline_run", baseline), ("report_run", report)):
        if isinstance(given, Report):
            settings.setdefault(name, given.run_id)
    return _report("compare", output, settings, baseline=baseline, report=report)


def ablate(
    sources: Mapping[str, PathLike], held_out: Any, output: PathLike, **settings: Any
) -> pl.DataFrame:
    """Sweep the lists in `settings`, and leave out each source in turn. A row for each variant."""
    outcome = _run("ablate", settings, source=sources, held_out=held_out, output=output)
    return _opened(Report, output, outcome.summary["run_id"]).table("ablation")


def filter(model: PathLike, inputs: Any, output: Output = None, **settings: Any) -> dict[str, Any]:
    """Write the documents that pass to `output`. Returns the counts and the cuts."""
    return _run("filter", settings, model=model, inputs=inputs, output=output).summary


def clean(inputs: Any, output: Output = None, **settings: Any) -> dict[str, Any]:
    """Write the documents that pass Gopher's rules to `output`. Returns the counts."""
    return _run("clean", settings, inputs=inputs, output=output).summary


def dedup(inputs: Any, output: Output = None, **settings: Any) -> dict[str, Any]:
    """Write the first copy of each document to `output`. Returns the counts."""
    return _run("dedup", settings, inputs=inputs, output=output).summary


def decontaminate(
    inputs: Any, output: Output = None, *, items: Any, **settings: Any
) -> dict[str, Any]:
    """Write the documents that overlap none of the test `items` to `output`. Returns the counts."""
    return _run("decontaminate", settings, inputs=inputs, items=items, output=output).summary


def overlap(inputs: Any, output: Output = None, *, items: Any, **settings: Any) -> pl.DataFrame:
    """A row for each of the test `items`: whether it occurs in the corpus, and where."""
    return _rows("overlap", output, settings, inputs=inputs, items=items)


def index(inputs: Any, output: Output = None, **settings: Any) -> Index:
    """Index a corpus, for a phrase's count, its followers and its documents."""
    return _folder(Index, "index", output, settings, inputs=inputs)


def find(inputs: Any, output: Output = None, **settings: Any) -> pl.DataFrame:
    """A row for each match of `phrase`, which is a text or a list of them, with its context."""
    return _rows("find", output, settings, inputs=inputs)


def vectors(inputs: Any, output: Output = None, **settings: Any) -> VectorSet:
    """Documents as bags of terms. With `rank`, also as document and word vectors."""
    return _folder(VectorSet, "vectors", output, settings, inputs=inputs)


def count(inputs: Any, output: Output = None, **settings: Any) -> Counts:
    """Plain counts of n-grams, in all or `by` file or column."""
    return _folder(Counts, "count", output, settings, inputs=inputs)


def drift(corpora: Any, output: Output = None, **settings: Any) -> Report:
    """Compare corpora: paths, or a dict from name to a path, a list of texts or a data frame."""
    return _report("drift", output, settings, corpora=corpora)


def leaderboard(folder: PathLike, output: Output = None, **settings: Any) -> dict[str, Any]:
    """Rank the systems in a folder of reports. Writes the page, and returns what --json prints."""
    return _run("leaderboard", settings, folder=folder, output=output).summary


def connect(folder: PathLike, attach: Mapping[str, PathLike] | None = None) -> Connection:
    """A DuckDB connection with the folder's views, and those of `attach` as `name.view`."""
    settings = SqlSettings.parse({"folder": folder, "attach": attach})
    connection = _while_in_use(settings, lambda local: connect_to(local.folder, local.attach))
    # A temporary model or report lasts while it is referred to.
    weakref.finalize(connection, [folder, attach].clear)
    return connection


def _opened(open_folder: Callable[..., Opened], folder: PathLike, *more: str) -> Opened:
    settings = InfoSettings.parse({"folder": folder})
    return _while_in_use(settings, lambda local: open_folder(local.folder, *more))


def _while_in_use(settings: Chosen, open_local: Callable[[Chosen], Opened]) -> Opened:
    """Open something, and keep the local copies of its URLs for as long as it is in use."""
    kept = ExitStack()
    opened = with_local_copies(settings, open_local, keeper=kept)
    weakref.finalize(opened, kept.close)
    return opened


def _folder(
    kind: type[Stored],
    command: str,
    output: Output,
    settings: dict[str, Any],
    **given: Any,
) -> Stored:
    def make(folder: PathLike) -> Stored:
        _run(command, settings, **given, output=folder)
        return _opened(kind, folder)

    return _stored(make, output)


def _rows(command: str, output: Output, settings: dict[str, Any], **given: Any) -> pl.DataFrame:
    target = RowSettings.parse({"output": output}).output
    with scratch_folder() as scratch:
        _run(command, settings, target, **given, output=scratch / "rows.parquet")
        rows = scan_parquet(scratch / "rows.parquet").collect()
    if target:
        with_local_copies(RowSettings(output=target), partial(_save_rows, rows))
    return rows


def _save_rows(rows: pl.DataFrame, settings: RowSettings) -> None:
    assert settings.output
    check_outputs(settings)
    write_table(rows.lazy(), settings.output)


def _report(command: str, output: Output, settings: dict[str, Any], **given: Any) -> Report:
    gates = settings.get("gate") or ()
    if output is None and not settings.get("baseline"):
        # The temporary folder that the run gets would hide that there are no earlier runs.
        _, problems = Monitoring.parse_each({"gate": gates}, Path(), str)
        if problems:
            raise SettingsError(problems)

    def make(folder: PathLike) -> Report:
        temporary = Path(folder) if output is None else None
        outcome = _run(command, settings, None, temporary, **given, output=folder)
        if output is None and len(outcome.summary.get("tasks", ())) > 1:
            raise InputError(
                "these logs are several tasks, with a run for each; give `output` to store them "
                "all, or give one task's log and score"
            )
        return _opened(TemporaryReport if temporary else Report, folder, outcome.summary["run_id"])

    return _stored(make, output)


def _run(
    command: str,
    settings: dict[str, Any],
    target: Path | None = None,
    temporary_report: Path | None = None,
    **given: Any,
) -> Outcome:
    """Run a command. `target` is a file that the caller will write, and so must be no input."""
    values, kind = settings | given, COMMANDS[command].settings
    with scratch_folder() as spool:
        for name, declared in kind.declarations().items():
            if declared.in_memory and name in values:
                values[name] = as_inputs(values[name], name, declared, spool)
        functions = take_functions(values) if issubclass(kind, AnswerSettings) else {}
        parsed = replace(kind.parse(values), **functions)
        if target:
            check_outputs(kind.parse(values | {"output": target}))
        runner = Runner(parsed)
        runner.temporary_report = temporary_report
        outcome = run_command(command, parsed, runner)
    for warning in outcome.warnings:
        warnings.warn(warning, TallygramWarning, stacklevel=_depth_of_caller())
    outcome.raise_if_failed()
    return outcome


def _depth_of_caller() -> int:
    depth = 1
    while sys._getframe(depth).f_globals.get("__name__") == __name__:
        depth += 1
    return depth


def _stored(make: Callable[[PathLike], Stored], output: Output) -> Stored:
    if output is not None:
        return make(output)
    folder = tempfile.mkdtemp(prefix="tallygram-")
    try:
        made = make(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(made, shutil.rmtree, folder, ignore_errors=True)
    return made


def _show_options() -> None:
    """Have each function with `**settings` show the options of the command of its name."""
    for name, function in list(globals().items()):
        command = name.replace("evaluate_", "eval ").removesuffix("_arpa")
        if command in COMMANDS and "settings" in inspect.signature(function).parameters:
            shows_options(COMMANDS[command].settings)(function)


_show_options()
