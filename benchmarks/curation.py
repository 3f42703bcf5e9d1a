"""Corpus work, beside the scripts that it replaces. Every time is that of a whole process."""

import json
import sys
from pathlib import Path

import polars as pl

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
    items = work / "items.txt"
    lines = pl.read_lines(data_folder() / "novels/test.txt.zst")["line"]
    long = lines.filter(lines.str.count_matches(" ") >= 12).head(10_000)
    items.write_text("".join(f"{line}\n" for line in long), encoding="utf-8")
    command = ["overlap", novels(work), "--items", items, "--tokenizer", "whitespace"]
    return Race(
        "The 13-grams of 10,000 items in the novels",
        [
            _ours(work, [*command, "-o", work / "found.parquet"]),
            _peer("a Python set of the corpus's", "corpus-set", novels(work), items),
            _peer("a Python set of the items'", "item-set", novels(work), items),
        ],
    )


def bag_of_words(work: Path) -> Race:
    command = ["vectors", novels(work), "-o", work / "bags", "--tokenizer", "scikit-learn"]
    return Race(
        "A bag of words for each sentence of the novels",
        [_ours(work, command), _peer("CountVectorizer, nothing written", "bags", novels(work))],
    )


def _ours(work: Path, command: list) -> Contender:
    cold = [work / "cache", work / "bags"]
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
