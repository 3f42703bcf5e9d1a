"""Every command, with its settings and its place in `--help`."""

from dataclasses import dataclass

from tallygram.command.inspection import CacheSettings, InfoSettings, SqlSettings
from tallygram.command.options import Settings
from tallygram.corpus.settings.cleaning import DedupSettings
from tallygram.corpus.settings.counting import CountSettings, FindSettings
from tallygram.corpus.settings.drift import DriftSettings
from tallygram.corpus.settings.filtering import FilterSettings
from tallygram.corpus.settings.index import IndexSettings
from tallygram.corpus.settings.items import DecontaminateSettings, OverlapSettings
from tallygram.corpus.settings.rules import CleanSettings
from tallygram.corpus.settings.vectors import NearestSettings, VectorsSettings
from tallygram.evaluation.settings.labels import LabelSettings
from tallygram.evaluation.settings.scores import ReadyScoreSettings
from tallygram.evaluation.settings.shared import CompareSettings, TagSettings
from tallygram.evaluation.settings.text import TextSettings
from tallygram.inputs.settings import PeekSettings
from tallygram.jobs.settings import InitSettings, RunSettings, ServeSettings
from tallygram.lm.settings import making, using
from tallygram.lm.settings import making as ablation
from tallygram.lm.settings.using import ExplainSettings, RescoreSettings
from tallygram.runs.settings.folders import ForgetSettings, HistorySettings, LeaderboardSettings
from tallygram.tracing.settings import TraceSettings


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
    return Command(help, settings, f"flows.{name}:{name.rpartition('.')[2]}", step_needs)


def _terminal(name: str, help: str, settings: type[Settings]) -> Command:
    return Command(help, settings, f"cli.{name}_command:{name}")


# Under the headings of `tallygram --help`, and in its order.
GROUPS = {
    "Start": {
        "init": _terminal("init", "write a starter job and its inputs", InitSettings),
        "peek": _terminal(
            "peek", "show how a file is read: format, columns and first rows", PeekSettings
        ),
        "info": _terminal("info", "describe a model, counts, vectors or a report", InfoSettings),
        "sql": _flow(
            "save_query",
            "query a model, counts, a report, a table or shards",
            SqlSettings,
            "query",
            "output",
        ),
    },
    "Make a model": {
        "train": _flow(
            "lm.train", "count a corpus and smooth it into a model", making.TrainSettings
        ),
        "smooth": _flow("lm.smooth", "smooth a model's counts another way", making.SmoothSettings),
        "mix": _flow("lm.mix", "make a linear mixture of models", making.MixSettings),
        "prune": _flow("lm.prune", "shrink a model by relative entropy", making.PruneSettings),
        "import": _flow("lm.import_arpa", "make a model from an ARPA file", making.ImportSettings),
        "export": _flow("lm.export", "write a model as ARPA or as a table", making.ExportSettings),
        "check": _flow(
            "lm.check", "verify a model's files and distributions", making.CheckSettings
        ),
    },
    "Use a model": {
        "score": _flow("lm.score", "measure a model's perplexity on text", using.ScoreSettings),
        "predict": _flow(
            "lm.predict", "list the likeliest next words", using.PredictSettings, "output"
        ),
        "explain": _terminal(
            "explain", "show how a model arrives at one probability", ExplainSettings
        ),
        "generate": _flow(
            "lm.generate", "continue or invent sentences", using.GenerateSettings, "output"
        ),
        "cloze": _flow(
            "lm.cloze", "fill a blank from both sides' context", using.ClozeSettings, "output"
        ),
        "pairs": _flow(
            "lm.pairs",
            "choose the likelier sentence of minimal pairs",
            using.PairsSettings,
            "output",
        ),
        "rescore": _flow("lm.rescore", "rerank n-best lists", RescoreSettings, "output"),
        "classify": _flow(
            "lm.classify",
            "label texts by the model that fits best",
            using.ClassifySettings,
            "output",
        ),
        "ablate": _flow(
            "lm.ablate", "compare variants of a model by perplexity", ablation.AblateSettings
        ),
    },
    "Evaluate": {
        "eval labels": _flow(
            "evaluation.evaluate", "confusion, precision, recall and F1", LabelSettings
        ),
        "eval text": _flow(
            "evaluation.evaluate", "ROUGE, BLEU, chrF, WER and distances", TextSettings
        ),
        "eval tags": _flow(
            "evaluation.evaluate", "token accuracy, and span F1 by type", TagSettings
        ),
        "eval scores": _flow(
            "evaluation.evaluate", "intervals and tests for ready-made scores", ReadyScoreSettings
        ),
        "trace": _flow("tracing.trace", "find what texts copy from a corpus", TraceSettings),
        "compare": _flow(
            "evaluation.compare", "test the difference of two reports", CompareSettings
        ),
        "leaderboard": _flow(
            "runs.leaderboard", "rank the systems in a folder of reports", LeaderboardSettings
        ),
        "history": _flow(
            "runs.history", "show how a report folder's figures moved", HistorySettings
        ),
        "forget": _flow("runs.forget", "remove old runs from a report", ForgetSettings),
    },
    "Explore a corpus": {
        "count": _flow(
            "corpus.count", "count n-grams by file or column, as plain tables", CountSettings
        ),
        "find": _flow(
            "corpus.find", "count phrases, and show them in context", FindSettings, "output"
        ),
        "index": _flow(
            "corpus.index",
            "index a corpus for phrases of any length, or a model for quick scoring",
            IndexSettings,
        ),
        "vectors": _flow("corpus.vectors", "bags of words, TF-IDF and SVD", VectorsSettings),
        "nearest": _flow(
            "corpus.nearest",
            "list documents or words by cosine",
            NearestSettings,
            "output",
        ),
        "drift": _flow("corpus.drift", "measure how corpora differ", DriftSettings),
    },
    "Clean a corpus": {
        "clean": _flow("corpus.clean", "drop junk and unwanted languages", CleanSettings),
        "filter": _flow("corpus.filter", "keep or bucket documents by perplexity", FilterSettings),
        "dedup": _flow("corpus.dedup", "drop copies of earlier documents", DedupSettings),
        "decontaminate": _flow(
            "corpus.decontaminate",
            "drop documents that overlap test items",
            DecontaminateSettings,
        ),
        "overlap": _flow(
            "corpus.overlap",
            "find test items in a training corpus",
            OverlapSettings,
            "output",
        ),
    },
    "Run jobs": {
        "run": Command("run a job file as Prefect flows", RunSettings),
        "serve": Command("run job files on their schedules", ServeSettings),
        "cache": _terminal("cache", "show or clear the cache", CacheSettings),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
