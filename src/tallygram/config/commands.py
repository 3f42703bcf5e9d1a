"""Every command, with its settings."""

from dataclasses import dataclass

from tallygram.config.evaluation import CompareSettings, LabelSettings, TagSettings, TextSettings
from tallygram.config.inspection import InfoSettings, InitSettings, RunSettings, SqlSettings
from tallygram.config.models import PredictSettings, ScoreSettings, TrainSettings
from tallygram.config.options import Settings


@dataclass(frozen=True)
class Command:
    help: str
    settings: type[Settings]
    is_step: bool = False  # whether a job may run it
    makes: str | None = None  # the kind of folder that its output is


COMMANDS = {
    "init": Command("write a starter job and its inputs", InitSettings),
    "run": Command("run a job file as Prefect flows", RunSettings),
    "train": Command("count a corpus and smooth it into a model", TrainSettings, True, "model"),
    "score": Command("measure a model's perplexity on text", ScoreSettings, True),
    "predict": Command("list the likeliest next words", PredictSettings),
    "eval labels": Command(
        "confusion matrix, precision, recall and F1", LabelSettings, True, "report"
    ),
    "eval text": Command(
        "ROUGE, BLEU, chrF, WER and other distances", TextSettings, True, "report"
    ),
    "eval tags": Command("token accuracy, and span F1 by type", TagSettings, True, "report"),
    "compare": Command("test the difference between two reports", CompareSettings, True, "report"),
    "sql": Command("query a model, a report or a Parquet file", SqlSettings, True),
    "info": Command("describe a model or a report", InfoSettings),
}
