"""Every command, with its settings and its place in `--help`."""

from dataclasses import dataclass

from tallygram.command.imports import load
from tallygram.command.options import Settings


@dataclass(frozen=True)
class Command:
    help: str
    settings_class: str  # as module:name under tallygram
    runs: str | None = None  # the function, as module:name under tallygram; the CLI has the others
    step_needs: tuple[str, ...] = ()  # what a job must give, since its results go to files

    @property
    def settings(self) -> type[Settings]:
        """Imported only now, since declaring every command's takes a tenth of a second."""
        kind: type[Settings] = load(self.settings_class)
        return kind

    @property
    def is_step(self) -> bool:
        """Whether a job may run it."""
        return (self.runs or "").startswith("flows.")


def _flow(name: str, help: str, settings: str, *step_needs: str) -> Command:
    return Command(help, settings, f"flows.{name}:{name.rpartition('.')[2]}", step_needs)


def _terminal(name: str, help: str, settings: str) -> Command:
    return Command(help, settings, f"cli.{name}_command:{name}")


# Under the headings of `tallygram --help`, and in its order.
GROUPS = {
    "Start": {
        "init": _terminal(
            "init", "write a starter job and its inputs", "jobs.settings:InitSettings"
        ),
        "peek": _terminal(
            "peek",
            "show how a file is read: format, columns and first rows",
            "inputs.settings:PeekSettings",
        ),
        "info": _terminal(
            "info",
            "describe a model, counts, vectors or a report",
            "command.inspection:InfoSettings",
        ),
        "sql": _flow(
            "save_query",
            "query a model, counts, a report, a table or shards",
            "command.inspection:SqlSettings",
            "query",
            "output",
        ),
    },
    "Make a model": {
        "train": _flow(
            "lm.train",
            "train an n-gram language model on a corpus",
            "lm.settings.making:TrainSettings",
        ),
        "smooth": _flow(
            "lm.smooth", "smooth a model's counts another way", "lm.settings.making:SmoothSettings"
        ),
        "mix": _flow("lm.mix", "make a linear mixture of models", "lm.settings.making:MixSettings"),
        "prune": _flow(
            "lm.prune", "shrink a model by relative entropy", "lm.settings.making:PruneSettings"
        ),
        "import": _flow(
            "lm.import_arpa", "make a model from an ARPA file", "lm.settings.making:ImportSettings"
        ),
        "export": _flow(
            "lm.export", "write a model as ARPA or as a table", "lm.settings.making:ExportSettings"
        ),
        "check": _flow(
            "lm.check",
            "verify a model's files and distributions",
            "lm.settings.making:CheckSettings",
        ),
    },
    "Use a model": {
        "score": _flow(
            "lm.score", "measure a model's perplexity on text", "lm.settings.using:ScoreSettings"
        ),
        "predict": _flow(
            "lm.predict",
            "list the likeliest next words",
            "lm.settings.using:PredictSettings",
            "output",
        ),
        "explain": _terminal(
            "explain",
            "show how a model arrives at one probability",
            "lm.settings.using:ExplainSettings",
        ),
        "generate": _flow(
            "lm.generate",
            "continue or invent sentences",
            "lm.settings.using:GenerateSettings",
            "output",
        ),
        "cloze": _flow(
            "lm.cloze",
            "fill a blank from both sides' context",
            "lm.settings.using:ClozeSettings",
            "output",
        ),
        "pairs": _flow(
            "lm.pairs",
            "choose the likelier sentence of minimal pairs",
            "lm.settings.using:PairsSettings",
            "output",
        ),
        "rescore": _flow(
            "lm.rescore", "rerank n-best lists", "lm.settings.using:RescoreSettings", "output"
        ),
        "classify": _flow(
            "lm.classify",
            "label texts by the model that fits best",
            "lm.settings.using:ClassifySettings",
            "output",
        ),
        "ablate": _flow(
            "lm.ablate",
            "compare variants of a model by perplexity",
            "lm.settings.making:AblateSettings",
        ),
    },
    "Evaluate": {
        "eval labels": _flow(
            "evaluation.evaluate",
            "confusion, precision, recall and F1",
            "evaluation.settings.labels:LabelSettings",
        ),
        "eval text": _flow(
            "evaluation.evaluate",
            "ROUGE, BLEU, chrF, WER and distances",
            "evaluation.settings.text:TextSettings",
        ),
        "eval tags": _flow(
            "evaluation.evaluate",
            "token accuracy, and span F1 by type",
            "evaluation.settings.shared:TagSettings",
        ),
        "eval scores": _flow(
            "evaluation.evaluate",
            "intervals and tests for ready-made scores",
            "evaluation.settings.scores:ReadyScoreSettings",
        ),
        "trace": _flow(
            "tracing.trace",
            "measure memorization: what texts copy from a corpus",
            "tracing.settings:TraceSettings",
        ),
        "compare": _flow(
            "evaluation.compare",
            "test the significance of two reports' difference",
            "evaluation.settings.shared:CompareSettings",
        ),
        "leaderboard": _flow(
            "runs.leaderboard",
            "rank the systems in a folder of reports",
            "runs.settings.folders:LeaderboardSettings",
        ),
        "history": _flow(
            "runs.history",
            "show how a report folder's figures moved",
            "runs.settings.folders:HistorySettings",
        ),
        "forget": _flow(
            "runs.forget", "remove old runs from a report", "runs.settings.folders:ForgetSettings"
        ),
    },
    "Explore a corpus": {
        "count": _flow(
            "corpus.count",
            "count words and n-grams, for keywords and collocations",
            "corpus.settings.counting:CountSettings",
        ),
        "find": _flow(
            "corpus.find",
            "count phrases, and show them in context: a concordance",
            "corpus.settings.counting:FindSettings",
            "output",
        ),
        "index": _flow(
            "corpus.index",
            "index a corpus for any phrase, or a model for quick scoring",
            "corpus.settings.index:IndexSettings",
        ),
        "vectors": _flow(
            "corpus.vectors",
            "bags of words, TF-IDF and SVD",
            "corpus.settings.vectors:VectorsSettings",
        ),
        "nearest": _flow(
            "corpus.nearest",
            "list similar documents or words, by cosine",
            "corpus.settings.vectors:NearestSettings",
            "output",
        ),
        "drift": _flow(
            "corpus.drift", "measure how corpora differ", "corpus.settings.drift:DriftSettings"
        ),
    },
    "Clean a corpus": {
        "clean": _flow(
            "corpus.clean",
            "drop junk by quality rules, and keep only some languages",
            "corpus.settings.rules:CleanSettings",
        ),
        "filter": _flow(
            "corpus.filter",
            "keep or bucket documents by perplexity",
            "corpus.settings.filtering:FilterSettings",
        ),
        "dedup": _flow(
            "corpus.dedup",
            "drop duplicates and near duplicates",
            "corpus.settings.cleaning:DedupSettings",
        ),
        "decontaminate": _flow(
            "corpus.decontaminate",
            "drop documents that overlap test items",
            "corpus.settings.items:DecontaminateSettings",
        ),
        "overlap": _flow(
            "corpus.overlap",
            "measure contamination: test items in a training corpus",
            "corpus.settings.items:OverlapSettings",
            "output",
        ),
    },
    "Run jobs": {
        "run": Command("run a job file as Prefect flows", "jobs.settings:RunSettings"),
        "serve": Command("run job files on their schedules", "jobs.settings:ServeSettings"),
        "cache": _terminal("cache", "show or clear the cache", "command.inspection:CacheSettings"),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}

# What users may type in place of a command's name. The error then names the command.
TASK_WORDS = {
    "init": "demo example",
    "peek": "head preview",
    "sql": "query",
    "train": "fit lm lmplz",
    "mix": "interpolate",
    "import": "arpa",
    "export": "arpa",
    "score": "perplexity ppl entropy surprisal",
    "predict": "autocomplete",
    "generate": "sample",
    "rescore": "rerank",
    "eval labels": "accuracy auc classification confusion f1 precision recall",
    "eval text": "bleu cer chrf rouge ter translation wer",
    "eval tags": "entities ner spans",
    "trace": "memorization novelty plagiarism",
    "compare": "significance",
    "leaderboard": "rank",
    "history": "trend",
    "count": "collocations frequencies frequency keywords ngrams",
    "find": "concordance grep kwic search",
    "vectors": "embeddings svd tfidf",
    "nearest": "cosine neighbours similar",
    "clean": "gopher langid language quality",
    "dedup": "deduplicate duplicates minhash",
    "decontaminate": "contamination",
    "overlap": "contamination leakage",
    "run": "job",
    "serve": "cron schedule",
}
