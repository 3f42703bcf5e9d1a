"""How corpora differ: count each, compare every two, and judge them against the first."""

from dataclasses import replace
from functools import partial
from itertools import chain

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.corpus.document_reader import DocumentReader
from tallygram.corpus.output.drift import drift_outcome, drift_warnings
from tallygram.corpus.runs import DRIFT_METRICS
from tallygram.corpus.settings.drift import DriftSettings
from tallygram.flows.corpus.stages.corpus import recorded_input
from tallygram.flows.corpus.stages.documents import read_documents
from tallygram.flows.runs.conclude import conclude
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.runs.new_run import NewRun, RunTables
from tallygram.runs.output.gates import with_gates
from tallygram.store.cache import scratch_folder
from tallygram.tasks.corpus.explore import comparing


def drift(settings: DriftSettings, runner: Runner) -> Outcome:
    model = settings.model
    scorer = open_scorer(model, how=settings, needs_perplexity=True) if model else None
    with scratch_folder() as scratch:
        tables, corpora = RunTables(scratch / "tables"), comparing.find_corpora(settings, scratch)
        corpus_of_file = [number for number, files in enumerate(corpora.values()) for _ in files]
        reader = DocumentReader(settings, whole_files=settings.documents == "files", in_parts=True)
        reducer = partial(comparing.measure_block, settings, scorer)
        documents = read_documents([*chain(*corpora.values())], reader, reducer, scratch, runner)
        scores = (
            documents.score(comparing.MODEL, scorer, scratch / "scores", runner) if scorer else {}
        )
        runner.map(
            "label", partial(comparing.label_block, scores), documents.labelled(corpus_of_file)
        )
        found = runner.call(
            "compare", comparing.compare_corpora, settings, [*corpora], documents.blocks
        )
        warnings = documents.warnings() + drift_warnings(found["corpora"])
        runner.warn(warnings)
        for view, rows in (found | {"metrics": comparing.metric_rows(settings, found)}).items():
            tables.write(view, rows)

        has_prose = any(each.shards[0].prose for each in documents.corpus_files)
        corpus_files = iter(documents.corpus_files)
        run = NewRun(
            tables=tables,
            kind="drift",
            task=settings.task,
            signature=comparing.drift_signature(settings, scorer, has_prose),
            settings=settings,
            inputs=[
                recorded_input("corpus", name, [next(corpus_files) for _ in corpora[name]], size)
                for name, size in found["corpora"].select("corpus", "documents").rows()
            ],
            warnings=warnings,
            skips=documents.skips,
            metrics=DRIFT_METRICS,
        )
        report = conclude(run, settings.output, runner)
        return with_gates(replace(drift_outcome(report), output=settings.output), report)
