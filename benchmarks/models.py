"""Language models, beside KenLM."""

import os
import sys
import time
from pathlib import Path

import polars as pl

from benchmarks.data import data_folder, novels
from benchmarks.harness import (
    TALLYGRAM,
    Contender,
    Race,
    calling,
    in_turn,
    measure,
    print_seconds,
    program,
)

QUERY = "select * from ngrams_3 where w1 = 'it' and w2 = 'was' order by count desc limit 10"


def ours_training(work: Path, text: Path | None = None, memory: str = "1GB") -> Contender:
    flags = ["--order", "5", "--tokenizer", "whitespace", "--memory", memory]
    model = work / (f"model-{text.stem}" if text else "model")
    command = [*TALLYGRAM, "train", text or novels(work), "-o", model, *flags]
    return Contender(
        f"train {text.stem if text else 'novels'}, {memory}", command, cold=[model, work / "cache"]
    )


def lmplz(work: Path, text: Path | None = None) -> Contender:
    """The ARPA file of another text would take too much disk, and is thrown away."""
    arpa = work / "lmplz.arpa"
    command = [program("lmplz"), "-o", "5", "-S", "2G", "-T", work, "--text", text or novels(work)]
    return Contender(
        "lmplz -S 2G",
        [*command, "--arpa", os.devnull if text else arpa, "--discount_fallback"],
        cold=[arpa],
    )


def our_model(work: Path) -> Path:
    if not (work / "model").exists():
        measure(ours_training(work))
    return work / "model"


def train(work: Path) -> Race:
    return Race("Order-5 Kneser-Ney on the novels, cold cache", [ours_training(work), lmplz(work)])


def raw_prose(work: Path) -> Race:
    """The same words twice: tokenized, and with capitals and punctuation as prose has them."""
    lines = pl.read_lines(novels(work))["line"]
    joined = lines.str.replace_all(" ([.,;:!?])", "$1").str.replace_all(r"\bi\b", "I")
    prose = joined.str.head(1).str.to_uppercase() + joined.str.slice(1)
    paths = {name: work / f"{name}.txt" for name in ("sentences", "prose")}
    paths["sentences"].write_text(prose.str.join("\n").item(), encoding="utf-8")
    paragraphs = (" ".join(prose[start : start + 8]) for start in range(0, len(prose), 8))
    paths["prose"].write_text("\n\n".join(paragraphs), encoding="utf-8")
    plain = ours_training(work)
    contenders = [plain]
    for name, split in (("sentences", "lines"), ("prose", "sentences")):
        flags = ["-o", work / "model-raw", "--order", "5", "--memory", "1GB", "--split", split]
        command = [*TALLYGRAM, "train", paths[name], *flags]
        cold = [work / "model-raw", work / "cache"]
        contenders.append(Contender(f"raw, unicode, --split {split}", command, cold))
    return Race("Order-5 training from raw text", contenders)


def text_to_arpa(work: Path) -> Race:
    arpa = work / "ours.arpa"
    export = Contender("export", [*TALLYGRAM, "export", work / "model", "-o", arpa], [arpa])
    return Race(
        "Text to ARPA",
        [in_turn("tallygram train, export", ours_training(work), export), lmplz(work)],
    )


def kenlm_binary(work: Path) -> Path:
    binary = work / "kenlm.binary"
    if not binary.exists():
        if not (work / "lmplz.arpa").exists():
            measure(lmplz(work))
        measure(Contender("build_binary", [program("build_binary"), work / "lmplz.arpa", binary]))
    return binary


def score(work: Path) -> Race:
    binary = kenlm_binary(work)
    ours = sum(path.stat().st_size for path in our_model(work).rglob("*.parquet"))
    sizes = f"{ours / 1e6:.0f} MB against KenLM's binary of {binary.stat().st_size / 1e6:.0f} MB"
    loop = "import kenlm, sys; sum(map(kenlm.Model(sys.argv[1]).score, open(sys.argv[2])))"
    contenders = [
        Contender(
            "tallygram score",
            [*TALLYGRAM, "score", our_model(work), novels(work)],
            [work / "cache"],
        ),
        Contender("KenLM's Python module", [sys.executable, "-c", loop, binary, novels(work)]),
    ]
    return Race(f"Scoring 17M tokens, load included; the model is {sizes}", contenders)


def warm_calls(work: Path) -> Race:
    jobs = {
        "1,000 top-10 predictions": "predict",
        "1,000 sentences scored": "score",
        "1,000 words generated": "generate",
    }
    return Race(
        "Python calls, once warm",
        [calling(name, _warm, our_model(work), job) for name, job in jobs.items()],
    )


def _warm(folder: str, job: str) -> None:
    """Warm on some test sentences, and timed on others."""
    import tallygram

    model = tallygram.load(folder)
    lines = pl.read_lines(data_folder() / "novels/test.txt.zst")["line"].to_list()
    model.score(lines[:5000])
    model.predict(lines[0])
    timed = lines[5000:6000]
    if job == "generate":
        started = time.perf_counter()
        words = model.generate(count=200)["text"].str.split(" ").list.len().sum()
        print((time.perf_counter() - started) * 1000 / words)
    elif job == "predict":
        print_seconds(lambda: [model.predict(line.rsplit(" ", 2)[0]) for line in timed])
    else:
        print_seconds(lambda: [model.score(line) for line in timed])


def start_up(work: Path) -> Race:
    return Race(
        "Whole processes, on the order-5 model",
        [
            Contender("--help", [*TALLYGRAM, "--help"]),
            Contender("sql, one context", [*TALLYGRAM, "sql", our_model(work), QUERY]),
            Contender("predict", [*TALLYGRAM, "predict", our_model(work), "it was a very"]),
        ],
    )
