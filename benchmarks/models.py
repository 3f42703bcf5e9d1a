"""Language models, beside KenLM."""

import random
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


def lmplz(work: Path) -> Contender:
    arpa = work / "lmplz.arpa"
    command = [program("lmplz"), "-o", "5", "-S", "2G", "-T", work, "--text", novels(work)]
    return Contender("lmplz -S 2G", [*command, "--arpa", arpa, "--discount_fallback"], cold=[arpa])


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


def index(work: Path) -> Race:
    kenlm_binary(work)
    peer = [program("build_binary"), work / "lmplz.arpa", work / "kenlm.binary"]
    contenders = [
        Contender("tallygram index", [*TALLYGRAM, "index", our_model(work)], [work / "cache"]),
        Contender("build_binary", peer),
    ]
    return Race("Building the order-5 model's lookup table", contenders)


def score(work: Path) -> Race:
    """The model has met the first text and not the second, whose words are backed off for."""
    binary, model = kenlm_binary(work), our_model(work)
    ours = sum(path.stat().st_size for path in model.rglob("*.parquet"))
    sizes = f"{ours / 1e6:.0f} MB against KenLM's binary of {binary.stat().st_size / 1e6:.0f} MB"
    loop = "import kenlm, sys; sum(map(kenlm.Model(sys.argv[1]).score, open(sys.argv[2])))"
    indexing = Contender("index", [*TALLYGRAM, "index", model], [work / "cache"])
    contenders = []
    for name, text in (("training text", novels(work)), ("held-out text", _held_out(work))):
        command = [*TALLYGRAM, "score", model, text]
        contenders += [
            Contender(f"{name}, table built", command, after=indexing),
            Contender(f"{name}, KenLM", [sys.executable, "-c", loop, binary, text]),
        ]
    command = [*TALLYGRAM, "score", model, novels(work)]
    contenders += [
        Contender("training text, building it", command, [work / "cache"]),
        Contender("training text, no room for it", [*command, "--memory", "1GB"], [work / "cache"]),
    ]
    return Race(f"Scoring 17M tokens, load included; the model is {sizes}", contenders)


def sentences(work: Path) -> Race:
    flags = ["-o", unicode := work / "model-unicode", "--order", "5"]
    if not unicode.exists():
        measure(Contender("train", [*TALLYGRAM, "train", novels(work), *flags]))
    contenders = [
        calling("log10_prob", _each_sentence, our_model(work)),
        calling("KenLM's Python module", _each_sentence, kenlm_binary(work)),
        calling("log10_prob, unicode tokenizer", _each_sentence, unicode),
    ]
    return Race("Held-out sentences, one a call, once warm; in microseconds each", contenders)


def _test_lines() -> list[str]:
    return pl.read_lines(data_folder() / "novels/test.txt.zst")["line"].to_list()


def _held_out(work: Path) -> Path:
    """The test text, repeated to the size of the training text."""
    text, path = "".join(f"{line}\n" for line in _test_lines()).encode(), work / "held-out.txt"
    path.write_bytes(text * round(novels(work).stat().st_size / len(text)))
    return path


def _each_sentence(path: str) -> None:
    """Warm on half of the test sentences, and timed on the others."""
    if Path(path).is_dir():
        import tallygram

        score = tallygram.load(path).log10_prob
    else:
        import kenlm

        score = kenlm.Model(path).score
    lines = _test_lines()
    sum(map(score, lines[::2]))
    started = time.perf_counter()
    sum(map(score, timed := lines[1::2]))
    print((time.perf_counter() - started) * 1e6 / len(timed))


def cloze(work: Path) -> Race:
    chance, path = random.Random(0), work / "blanks.jsonl"
    lines = [words for line in _test_lines() if len(words := line.split(" ")) > 5][:20_000]
    rows = [
        {
            "text": " ".join([*words[:3], "____", *words[4:]]),
            "options": [words[3], *(chance.choice(chance.choice(lines)) for _ in range(3))],
        }
        for words in lines
    ]
    pl.DataFrame(rows).filter(pl.col("text").str.count_matches("__+") == 1).write_ndjson(path)
    command = ["cloze", our_model(work), "--inputs", path, "-o", work / "fillings.parquet"]
    contender = Contender("tallygram cloze", [*TALLYGRAM, *command], [work / "cache"])
    return Race("20,000 blanks with four options each, cold cache", [contender])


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
    lines = _test_lines()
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
