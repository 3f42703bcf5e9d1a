"""Gopher's rules, beside datatrove's. Every time is that of a whole process."""

import json
import os
from pathlib import Path

from benchmarks.data import novels
from benchmarks.harness import TALLYGRAM, Contender, Race, Unavailable

_SHARDS, _SENTENCES = 8, 20


def cleaning(work: Path) -> Race:
    python = os.environ.get("DATATROVE_PYTHON")
    if not python:
        raise Unavailable("set DATATROVE_PYTHON to a Python that has datatrove and orjson")
    shards, kept, theirs = _shards(work), work / "kept", work / "datatrove"
    ours = [*TALLYGRAM, "clean", shards, "-o", f"{kept}/", "--memory", "1GB"]
    script = [python, "-P", Path(__file__).with_name("datatrove_rules_peer.py"), shards, theirs]
    return Race(
        "Gopher's rules on the novels, in 8 .jsonl shards with documents of 20 sentences",
        [
            Contender("tallygram clean", ours, [work / "cache", kept]),
            Contender("datatrove, split at spaces", script, [theirs]),
        ],
    )


def _shards(work: Path) -> Path:
    (folder := work / "plain-shards").mkdir(exist_ok=True)
    lines = novels(work).read_text(encoding="utf-8").splitlines()
    for part in range(_SHARDS):
        with (folder / f"{part}.jsonl").open("w", encoding="utf-8") as file:
            for start in range(part * _SENTENCES, len(lines), _SHARDS * _SENTENCES):
                text = "\n".join(lines[start : start + _SENTENCES])
                print(json.dumps({"id": str(start), "text": text}), file=file)
    return folder
