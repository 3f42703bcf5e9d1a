"""The index of a corpus, beside tokengrams and infini-gram, which start from ready ids."""

import json
import os
import shutil
import time
from argparse import Namespace
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from xopen import xopen

from benchmarks.data import data_folder, novels
from benchmarks.harness import (
    TALLYGRAM,
    Contender,
    Race,
    Unavailable,
    calling,
    measure,
    print_seconds,
)
from benchmarks.scale import removing, tenfold

_PHRASES = (
    "of the",
    "at the end of the",
    "as a matter of fact",
    "for the first time in his life",
    "it was the best of times",
)
# infini-gram's ids have 16 bits, and the last ends a document. Rarer words share the one before it.
_END = 65_535


def building(work: Path) -> Race:
    ids = _ready_ids(work)
    contenders = [
        _indexing(work, data_folder() / "novels/train", "index"),
        calling("tokengrams", _build_tokengrams, ids),
        calling("infini-gram", _build_infini_gram, ids),
    ]
    return Race("Indexing the novels: ours from text, the peers from ready ids", contenders)


def asking(work: Path) -> Race:
    for contender in building(work).contenders:
        measure(contender)
    contenders = [
        calling("Index.count", _count, work / "index"),
        calling("tokengrams", _count_in_tokengrams, work / "ids"),
        calling("infini-gram", _count_in_infini_gram, work / "ids"),
        calling("ngram() in SQL", _count_in_sql, work / "index"),
    ]
    return Race("One warm count: the mean of five phrases", contenders)


def tracing(work: Path) -> Race:
    measure(_indexing(work, data_folder() / "novels/train", "index"))
    with xopen(data_folder() / "novels/test.txt.zst", encoding="utf-8") as file:
        words = file.read().split()
    texts = (" ".join(words[first : first + 500]) + "\n" for first in range(0, 500_000, 500))
    (work / "texts.txt").write_text("".join(texts), encoding="utf-8")
    command = [*TALLYGRAM, "trace", work / "index", work / "texts.txt", "-o", work / "traced"]
    return Race(
        "Tracing 1,000 texts of 500 words", [Contender("trace", command, [work / "traced"])]
    )


def growth(work: Path) -> Race:
    contenders = [
        _indexing(work, novels(work), "index"),
        _indexing(work, tenfold(work), "index-tenfold"),
        calling("a count in ten times the novels", _count, work / "index-tenfold"),
    ]
    return Race("Indexing ten times the novels", contenders, removing(work, "*tenfold*"))


def _indexing(work: Path, corpus: Path, name: str) -> Contender:
    command = [*TALLYGRAM, "index", corpus, "--tokenizer", "whitespace", "--memory", "1GB"]
    return Contender(name, [*command, "-o", work / name], [work / name])


def _ready_ids(work: Path) -> Path:
    if not (find_spec("tokengrams") and find_spec("infini_gram")):
        raise Unavailable("pip install tokengrams infini-gram datasets")
    folder = work / "ids"
    folder.mkdir(exist_ok=True)
    lines = pl.Series(novels(work).read_text(encoding="utf-8").splitlines())
    words = ("</s> " + lines).str.split(" ").explode()
    ranked = words.filter(words != "</s>").value_counts(sort=True).to_series()
    numbers = {word: number + (number >= _END) for number, word in enumerate(ranked)}
    ids = words.replace_strict(numbers, default=_END).to_numpy()
    ids.astype("<u4").tofile(folder / "tokens.bin")
    narrow = np.where(ids > _END, _END - 1, ids).astype("<u2")
    narrow.tofile(folder / "tokenized.0")
    (np.flatnonzero(narrow == _END) * 2).astype("<u8").tofile(folder / "offset.0")
    phrases = [[numbers[word] for word in phrase.split()] for phrase in _PHRASES]
    (folder / "about.json").write_text(json.dumps({"words": len(ranked) + 1, "phrases": phrases}))
    return folder


def _about(folder: str) -> dict:
    return json.loads(Path(folder, "about.json").read_text())


def _build_tokengrams(folder: str) -> None:
    from tokengrams import MemmapIndex

    words = _about(folder)["words"]
    Path(folder, "table.bin").unlink(missing_ok=True)
    print_seconds(lambda: MemmapIndex.build(f"{folder}/tokens.bin", f"{folder}/table.bin", words))


def _build_infini_gram(folder: str) -> None:
    from infini_gram.indexing import build_sa

    Path(folder, "table.0").unlink(missing_ok=True)
    shutil.rmtree(f"{folder}/parts", ignore_errors=True)
    how = Namespace(save_dir=folder, temp_dir=f"{folder}/parts", worker_id=0, shards=1, workers=1)
    how.mem, how.cpus, how.token_width = 4, os.cpu_count(), 2
    print_seconds(lambda: build_sa(how))


def _print_mean(count: Callable[[object], object], phrases: object, rounds: int) -> None:
    for phrase in phrases:
        count(phrase)
    started = time.perf_counter()
    for phrase in [*phrases] * rounds:
        count(phrase)
    print((time.perf_counter() - started) / rounds / len(_PHRASES))


def _count(folder: str) -> None:
    import tallygram

    _print_mean(tallygram.load(folder).count, _PHRASES, 2000)


def _count_in_sql(folder: str) -> None:
    import tallygram

    database = tallygram.connect(folder)
    _print_mean(lambda phrase: database.sql(f"from ngram('{phrase}')").fetchall(), _PHRASES, 20)


def _count_in_tokengrams(folder: str) -> None:
    from tokengrams import MemmapIndex

    about = _about(folder)
    index = MemmapIndex(f"{folder}/tokens.bin", f"{folder}/table.bin", about["words"])
    _print_mean(index.count, about["phrases"], 2000)


def _count_in_infini_gram(folder: str) -> None:
    from infini_gram.engine import InfiniGramEngine

    _print_mean(InfiniGramEngine(folder, _END - 1).count, _about(folder)["phrases"], 200)
