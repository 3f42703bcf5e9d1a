"""How well corpus work does its jobs on the novels. Run with `python -m benchmarks.quality`."""

import random
import re
import tempfile
import textwrap
from pathlib import Path

import polars as pl
from scipy.cluster.hierarchy import fcluster

import tallygram
from benchmarks.data import data_folder, novels


def shuffled_sentences(work: Path, held_out: list[str]) -> str:
    model = tallygram.train(novels(work), work / "model", order=5, tokenizer="whitespace")
    chance = random.Random(0)
    sentences = [words for line in held_out if len(words := line.split()) >= 8]
    shuffled = [chance.sample(words, len(words)) for words in sentences[::10]]
    texts = pl.DataFrame({"text": [" ".join(words) for words in sentences + shuffled]})
    tallygram.filter(model, texts, work / "all.parquet")
    in_tail = (pl.read_parquet(work / "all.parquet")["bucket"][len(sentences) :] == "tail").sum()
    return f"{in_tail:,} of {len(shuffled):,} shuffled, among {len(sentences):,}, are in the tail"


def planted_passages(work: Path, held_out: list[str]) -> str:
    chance, corpus = random.Random(0), novels(work).read_text(encoding="utf-8").splitlines()
    items = chance.sample(sorted({line for line in held_out if len(line.split()) > 30}), 2000)
    for item in items[:1000]:
        wrapped = textwrap.fill(item.title(), chance.randint(20, 70), break_long_words=False)
        corpus.insert(chance.randrange(len(corpus)), wrapped)
    (work / "planted.txt").write_text("\n".join(corpus), encoding="utf-8")
    rows = tallygram.overlap(work / "planted.txt", items=items)
    words = " ".join(re.findall(r"[^\W_]+", " ".join(corpus).lower()))
    others = rows[1000:]["match"].drop_nulls()
    return (
        f"{(rows[:1000]['coverage'] == 1).sum():,} of 1,000 planted are wholly covered; of 1,000 "
        f"others {len(others)} match, and a search finds {sum(m in words for m in others)} of those"
    )


def chapters(work: Path) -> str:
    books = sorted(data_folder().glob("novels/raw/*.txt"))
    for book in books:
        parts = re.split(r"(?mi)^\s*(?:chapter [IVXLC\d]+\b|\d+$)", book.read_text("utf-8"))
        (folder := work / "chapters" / book.stem).mkdir(parents=True)
        for number, chapter in enumerate((part for part in parts[1:] if len(part) > 1000), 1):
            (folder / f"{number:02}.txt").write_text(chapter, encoding="utf-8")
    report = tallygram.drift(work / "chapters", each_file=True)
    merges = report.table("linkage").select("first", "second", "distance", "size").to_numpy()
    owners = [Path(name).parent.name for name in report.table("corpora")["corpus"]]
    rows = pl.DataFrame({"book": owners, "cluster": fcluster(merges, len(books), "maxclust")})
    best = rows.group_by("book", "cluster").len().sort("len", descending=True)
    right = best.unique("book", keep="first", maintain_order=True).unique("cluster", keep="first")
    return f"{right['len'].sum()} of {rows.height} chapters are in their novel's own cluster"


if __name__ == "__main__":
    lines = pl.read_lines(data_folder() / "novels/test.txt.zst")["line"].to_list()
    with tempfile.TemporaryDirectory(prefix="tallygram-benchmark-") as folder:
        print("filter:", shuffled_sentences(Path(folder), lines))
        print("overlap:", planted_passages(Path(folder), lines))
        print("drift:", chapters(Path(folder)))
