import gzip
import json
import random
from pathlib import Path

import polars as pl
import pytest
from helpers import random_corpus, write

from tallygram.flows.corpus.stages import corpus

WRAPPED = (
    b"W1 w2 went down the long hill in the rain and stopped at the\n"
    + b"w3 mill. It was the day on which they always came to grind the\n" * 9
    + b"corn.\n"
)
ODD = {
    "txt": [b"", b"\xef\xbb\xbfw1 w2\r\n\r\nw3 <s> w4", b"w1\n\xff w2\nw3\n", WRAPPED],
    "jsonl": [
        b"",
        b'{"text": "w1\\nw2. W3"}\n{\n\n{"id": 1}\n{"text": 7}\n{"text": "\\ud800"}\n',
        b'{"content": "w1 w2"}\n{"content": ["w3"]}\n',
    ],
}


def small_files(suffix):
    chance, odd = random.Random(0), [*ODD[suffix]]
    Path("files").mkdir()
    for number in range(14):
        lines = random_corpus(number, lines=chance.randint(2, 3))
        lines = [json.dumps({"text": line}) for line in lines] if suffix == "jsonl" else lines
        data = odd.pop() if odd and number % 2 else "\n".join(lines).encode()
        name = f"files/{number:02}.{suffix}" + ".gz" * (number == 4)
        Path(name).write_bytes(gzip.compress(data) if number == 4 else data)


@pytest.mark.parametrize(
    ("suffix", "split"), [("txt", "lines"), ("txt", "sentences"), ("jsonl", "lines")]
)
def test_groups_give_what_single_files_give(cli, monkeypatch, suffix, split):
    small_files(suffix)
    write("items.txt", "\n".join(f"w{a} w{b}" for a in range(12) for b in range(12)))
    reading, results = ["files", "--on-error", "skip", "--split", split], []
    monkeypatch.setattr(corpus, "_GROUP_BYTES", 16 << 10)
    for many in (99, 2):
        monkeypatch.setattr(corpus, "_MANY_FILES", many)
        monkeypatch.setenv("TALLYGRAM_CACHE", f"cache-{many}")
        trained = cli.json("train", *reading, "-o", model := f"model-{many}", "--order", 2)
        scored = cli.json("score", model, *reading, "--per-token", "-o", "score.parquet")
        cli.ok("count", *reading, "-o", counts := f"counts-{many}", "--by", "file")
        found = cli.json("find", *reading, "--phrase", "w1", "-o", "find.parquet")
        cli.ok(
            "overlap", *reading[:3], "--items", "items.txt", "--order", 2, "-o", "overlap.parquet"
        )
        results.append(
            [
                [trained[key] for key in ("read", "warnings", "inputs", "ngrams")],
                [scored[key] for key in ("sentences", "blank_lines", "skipped", "tokens")],
                cli.sql(counts, "from counts order by all"),
                cli.sql(counts, "from sources order by all"),
                cli.sql(counts, "from skipped order by all"),
                found,
                *(pl.read_parquet(f"{n}.parquet").rows() for n in ("score", "find", "overlap")),
            ]
        )
    assert results[1] == results[0]
    assert len([*Path("cache-2").rglob("done.json")]) < len([*Path("cache-99").rglob("done.json")])


def test_a_new_file_leaves_the_other_groups_alone(cli, monkeypatch):
    monkeypatch.setenv("TALLYGRAM_CACHE", "cache")
    monkeypatch.setattr(corpus, "_GROUP_BYTES", 16 << 10)
    Path("files").mkdir()
    entries = []
    for numbers in (range(1, 80), [0]):
        for number in numbers:
            write(f"files/{number:02}.txt", f"this is file {number}\n")
        cli.ok("train", "files", "-o", "model", "--order", 1)
        entries.append(len([*Path("cache").rglob("done.json")]))
    assert 4 < entries[0] < 20 and entries[1] == entries[0] + 1
