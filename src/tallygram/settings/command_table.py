"""Every command, with its settings."""

from dataclasses import dataclass

from tallygram.settings import ablation, curation, evaluation, inspection, model_use, models
from tallygram.settings.counting import CountSettings
from tallygram.settings.explaining import ExplainSettings
from tallygram.settings.finding import FindSettings
from tallygram.settings.label_evaluation import LabelSettings
from tallygram.settings.options import Settings
from tallygram.settings.peeking import PeekSettings
from tallygram.settings.rescoring import RescoreSettings
from tallygram.settings.run_job import RunSettings
from tallygram.settings.score_evaluation import ReadyScoreSettings
from tallygram.settings.text_evaluation import TextSettings


@dataclass(frozen=True)
class Command:
    help: str
    settings: type[Settings]
    runs: str | None = None  # the function, as module:name under tallygram; the CLI has the others
    step_needs: tuple[str, ...] = ()  # what a job must give, since its results go to files

    @property
    def is_step(self) -> bool:
        """Whether a job may run it."""
        return (self.runs or "").startswith("flows.")


def _flow(name: str, help: str, settings: type[Settings], *step_needs: str) -> Command:
    return Command(help, settings, f"flows.{name}:{name}", step_needs)


COMMANDS = {
    "init": Command(
        "write a starter job and its inputs", inspection.InitSettings, "cli.init_command:init"
    ),
    "peek": Command(
        "show how a file is read: format, columns and first rows",
        PeekSettings,
        "cli.peek_command:peek",
    ),
    "run": Command("run a job file as Prefect flows", RunSettings),
    "serve": Command("run job files on their schedules", inspection.ServeSettings),
    "train": _flow("train", "count a corpus and smooth it into a model", models.TrainSettings),
    "count": _flow("count", "count n-grams by file or column, as plain tables", CountSettings),
    "smooth": _flow("smooth", "smooth a model's counts another way", models.SmoothSettings),
    "mix": _flow("mix", "make a linear mixture of models", models.MixSettings),
    "prune": _flow("prune", "shrink a model by relative entropy", models.PruneSettings),
    "import": _flow("import_arpa", "make a model from an ARPA file", models.ImportSettings),
    "export": _flow("export", "write a model as ARPA or as a table", models.ExportSettings),
    "check": _flow("check", "verify a model's files and distributions", models.CheckSettings),
    "index": _flow("index", "build a lookup table, for quick scoring", models.IndexSettings),
    "score": _flow("score", "measure a model's perplexity on text", model_use.ScoreSettings),
    "predict": _flow(
        "predict", "list the likeliest next words", model_use.PredictSettings, "output"
    ),
    "explain": Command(
        "show how a model arrives at one probability",
        ExplainSettings,
        "cli.explain_command:explain",
    ),
    "generate": _flow(
        "generate", "continue or invent sentences", model_use.GenerateSettings, "output"
    ),
    "cloze": _flow(
        "cloze", "fill a blank from both sides' context", model_use.ClozeSettings, "output"
    ),
    "rescore": _flow("rescore", "rerank n-best lists", RescoreSettings, "output"),
    "pairs": _flow(
        "pairs", "choose the likelier sentence of minimal pairs", model_use.PairsSettings, "output"
    ),
    "classify": _flow(
        "classify", "label texts by the model that fits best", model_use.ClassifySettings, "output"
    ),
    "eval labels": _flow("evaluate", "confusion, precision, recall and F1", LabelSettings),
    "eval text": _flow("evaluate", "ROUGE, BLEU, chrF, WER and distances", TextSettings),
    "eval tags": _flow("evaluate", "token accuracy, and span F1 by type", evaluation.TagSettings),
    "eval scores": _flow(
        "evaluate", "intervals and tests for ready-made scores", ReadyScoreSettings
    ),
    "compare": _flow("compare", "test the difference of two reports", evaluation.CompareSettings),
    "ablate": _flow("ablate", "compare variants of a model by perplexity", ablation.AblateSettings),
    "filter": _flow("filter", "keep or bucket documents by perplexity", curation.FilterSettings),
    "dedup": _flow("dedup", "drop copies of earlier documents", curation.DedupSettings),
    "decontaminate": _flow(
        "decontaminate", "drop documents that overlap test items", curation.DecontaminateSettings
    ),
    "overlap": _flow(
        "overlap", "find test items in a training corpus", curation.OverlapSettings, "output"
    ),
    "find": _flow("find", "count phrases, and show them in context", FindSettings, "output"),
    "vectors": _flow("vectors", "bags of words, TF-IDF and SVD", curation.VectorsSettings),
    "nearest": _flow(
        "nearest", "list documents or words by cosine", curation.NearestSettings, "output"
    ),
    "drift": _flow("drift", "measure how corpora differ", curation.DriftSettings),
    "history": _flow(
        "history", "show how a report folder's figures moved", inspection.HistorySettings
    ),
    "leaderboard": _flow(
        "leaderboard", "rank the systems in a folder of reports", inspection.LeaderboardSettings
    ),
    "sql": _flow(
        "save_query",
        "query a model, counts, a report or a table's file",
        inspection.SqlSettings,
        "query",
        "output",
    ),
    "info": Command(
        "describe a model, counts, vectors or a report",
        inspection.InfoSettings,
        "cli.info_command:info",
    ),
    "cache": Command(
        "show or clear the cache", inspection.CacheSettings, "cli.cache_command:cache"
    ),
    "forget": _flow("forget", "remove old runs from a report", inspection.ForgetSettings),
}
