"""Corpus work, beside the scripts that it replaces. Every time is that of a whole process."""

import json
import os
import random
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import polars as pl
from xopen import xopen

from benchmarks.data import data_folder, novels
from benchmarks.harness import TALLYGRAM, Contender, Race
from benchmarks.models import kenlm_binary, our_model

_PEERS = Path(__file__).with_name("curation_peers.py")
_LIMIT = ["--memory", "1GB"]


def filtering(work: Path) -> Race:
    documents, kept = _documents(work), work / "kept.jsonl"
    command = ["filter", our_model(work), documents, "-o", kept, "--max-perplexity", "12"]
    return Race(
        "Filtering the novels, as JSON Lines of 20 sentences, by perplexity",
        [
            _ours(work, command),
            _peer("a Python loop over KenLM", "filter", kenlm_binary(work), documents, kept),
        ],
    )


def overlap(work: Path) -> Race:
    items = _items(work)
    command = ["overlap", novels(work), "--items", items, "--tokenizer", "whitespace"]
    return Race(
        "The 13-grams of 10,000 items in the novels",
        [
            _ours(work, [*command, "-o", work / "found.parquet"]),
            _peer("a Python set of the corpus's", "corpus-set", novels(work), items),
            _peer("a Python set of the items'", "item-set", novels(work), items),
        ],
    )


def near_duplicates(work: Path) -> Race:
    shards, theirs = _shards(work, 1), work / "theirs"
    contenders = [
        _ours(work, ["dedup", shards, "--near", "0.8", "-o", f"{work}/kept/"]),
        replace(_peer("a script on rensa", "rensa", shards, theirs), cold=[theirs]),
    ]
    if python := os.environ.get("DATATROVE_PYTHON"):  # one that has datatrove and spacy
        script = [python, "-P", Path(__file__).with_name("datatrove_peer.py"), shards, theirs]
        contenders.append(Contender("datatrove, split at spaces", script, [theirs]))
    return Race(
        "Near de-duplication of the novels in 8 .jsonl.gz shards, a tenth of them edited copies",
        contenders,
    )


def shard_growth(work: Path) -> Race:
    items, contenders = _items(work), []
    commands = {
        "filter": ["filter", our_model(work), "--percentile", "50"],
        "dedup": ["dedup"],
        "dedup --near": ["dedup", "--near", "0.8"],
        "decontaminate": ["decontaminate", "--items", items],
    }
    for (name, command), copies in product(commands.items(), (1, 10)):
        ours = _ours(work, [*command, _shards(work, copies), "-o", f"{work}/kept/"])
        contenders.append(replace(ours, name=f"{name}, {copies} times the novels"))
        contenders += [replace(ours, name=f"{name}, again", cold=())] * (copies > 1)
    return Race("Shards in and shards out, within 1GB", contenders)


def bag_of_words(work: Path) -> Race:
    command = ["vectors", novels(work), "-o", work / "bags", "--tokenizer", "scikit-learn"]
    return Race(
        "A bag of words for each sentence of the novels",
        [_ours(work, command), _peer("CountVectorizer, nothing written", "bags", novels(work))],
    )


def _ours(work: Path, command: list) -> Contender:
    cold = [work / "cache", work / "bags", work / "kept"]
    return Contender(f"tallygram {command[0]}", [*TALLYGRAM, *command, *_LIMIT], cold)


def _peer(name: str, *arguments: str | Path) -> Contender:
    return Contender(name, [sys.executable, "-P", _PEERS, *arguments])


def _documents(work: Path) -> Path:
    lines, path = novels(work).read_text(encoding="utf-8").splitlines(), work / "documents.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, len(lines), 20):
            print(
                json.dumps({"id": start, "text": "\n".join(lines[start : start + 20])}), file=file
            )
    return path


def _items(work: Path) -> Path:
    lines = pl.read_lines(data_folder() / "novels/test.txt.zst")["line"]
    long = lines.filter(lines.str.count_matches(" ") >= 12).head(10_000)
    (items := work / "items.txt").write_text("".join(f"{t}\n" for t in long), encoding="utf-8")
    return items


def _shards(work: Path, copies: int) -> Path:
    """Documents of 20 sentences; each copy of the novels groups its sentences in another way."""
    if (folder := work / f"shards-{copies}").exists():
        return folder
    folder.mkdir()
    lines, chance = novels(work).read_text(encoding="utf-8").splitlines(), random.Random(0)
    for copy in range(copies):
        texts = ["\n".join(lines[start : start + 20]) for start in range(0, len(lines), 20)]
        for text in chance.sample(texts, len(texts) // 9):
            words = text.split(" ")
            for place in chance.sample(range(len(words)), min(chance.randint(0, 6), len(words))):
                words[place] = "edited"
            texts.insert(chance.randrange(len(texts)), " ".join(words))
        for part in range(8):
            with xopen(folder / f"{copy}-{part}.jsonl.gz", "wt", threads=0) as file:
                for number in range(part, len(texts), 8):
                    print(json.dumps({"id": f"{copy}-{number}", "text": texts[number]}), file=file)
        chance.shuffle(lines)
    return folder
