"""Language models, beside KenLM."""

from pathlib import Path

from benchmarks.data import novels
from benchmarks.harness import TALLYGRAM, Contender, Race, measure, program

QUERY = "select * from ngrams_3 where w1 = 'it' and w2 = 'was' order by count desc limit 10"


def _ours(work: Path) -> Contender:
    flags = ["--order", "5", "--tokenizer", "whitespace"]
    command = [*TALLYGRAM, "train", novels(work), "-o", work / "model", *flags]
    return Contender("tallygram train", command, cold=[work / "model", work / "cache"])


def _lmplz(work: Path) -> Contender:
    arpa = work / "lmplz.arpa"
    command = [program("lmplz"), "-o", "5", "-S", "2G", "-T", work, "--text", novels(work)]
    return Contender("lmplz -S 2G", [*command, "--arpa", arpa], cold=[arpa])


def _model(work: Path) -> Path:
    if not (work / "model").exists():
        measure(_ours(work))
    return work / "model"


def train(work: Path) -> Race:
    return Race("Order-5 Kneser-Ney on the novels, cold cache", [_ours(work), _lmplz(work)])


def start_up(work: Path) -> Race:
    return Race(
        "Whole processes, on the order-5 model",
        [
            Contender("--help", [*TALLYGRAM, "--help"]),
            Contender("sql, one context", [*TALLYGRAM, "sql", _model(work), QUERY]),
            Contender("predict", [*TALLYGRAM, "predict", _model(work), "it was a very"]),
        ],
    )
