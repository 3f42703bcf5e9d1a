"""Folders that releases stored, which later versions must open.

After adding a kind of folder or raising the format version, run `python tests/releases.py`.
It only adds: no archive is replaced.
"""

import contextlib
import io
import json
import os
import shlex
import tarfile
import tempfile
from pathlib import Path

import sentencepiece
from helpers import write

import tallygram
from tallygram.cli.main import main
from tallygram.store.folders import NEWEST_FORMAT_VERSION

RELEASED = Path(__file__).resolve().with_name("released")
VERSIONS = range(1, NEWEST_FORMAT_VERSION + 1)

_TICKETS = "--gold demo/tickets-gold.csv --pred demo/tickets-pred.csv"
_TEXT_METRICS = "rouge,bleu,chrf,chrf++,wer,cer,exact_match,levenshtein,hamming,cosine,soft_cosine"
EXAMPLES = {
    "train": "train demo/corpus -o stored/model",
    "train german": "train demo/german.txt -o german --tokenizer unicode --order 2",
    "smooth": "smooth stored/model -o stored/add-delta --smoothing add-delta --order 2",
    "mix": "mix stored/model german --weights 0.75,0.25 -o stored/mixture",
    "prune": "prune stored/mixture --max-ngrams 1500 -o stored/pruned",
    "train subwords": "train demo/corpus --tokenizer-file pieces.model -o stored/subwords",
    "export": "export german -o german.arpa",
    "import": "import german.arpa -o stored/imported --tokenizer unicode",
    "score": "score stored/model demo/held-out.txt -o out/lines.parquet --top-k 2"
    " --report stored/score --gate 'perplexity <= 1000'",
    "score beside": "score stored/model demo/held-out.txt --beside stored/subwords"
    " --force --report stored/side-by-side",
    "eval labels": f"eval labels {_TICKETS} -o stored/labels",
    "eval systems": f"eval labels {_TICKETS} --pred best=demo/tickets-gold.csv -o stored/systems",
    "eval binary": "eval labels --gold binary.csv --prob-column prob --positive 1 --beta 2"
    " --missing drop -o stored/binary",
    "eval sets": "eval labels --gold sets.jsonl -o stored/sets",
    "eval text": f"eval text --gold demo/summaries.jsonl --metrics {_TEXT_METRICS}"
    " --by language -o stored/text",
    "eval tags": "eval tags --gold tags.conll -o stored/tags",
    "eval scores": "eval scores --pred demo/quiz.csv --system-column model --score-column judge"
    " --cluster topic --human rating -o stored/scores",
    "compare": "compare stored/labels stored/systems --report-system best -o stored/compare",
    "ablate": "ablate --source a=demo/corpus/harbour.txt --source b=demo/corpus/weather.txt"
    " --held-out demo/held-out.txt -o stored/ablate",
    "filter": "filter stored/model demo/languages.csv --general-model german --by label"
    " --max-unknown 1 --keep head -o out/kept.parquet --report stored/filter",
    "count": "count demo/corpus --by file -o stored/counts",
    "index": "index demo/corpus demo/languages.csv -o stored/index",
    "trace": "trace stored/index demo/held-out.txt --min-words 4 -o stored/trace",
    "clean": "clean demo/corpus --rule min_words=8 -o out/prose/ --report stored/account",
    "dedup": "dedup out/prose --lines --near 0.5 -o out/distinct/ --report stored/account",
    "decontaminate": "decontaminate out/distinct --items demo/held-out.txt --order 4"
    " --report stored/account",
    "train sized": "train demo/corpus --smoothing add-delta --vocab-size 1000 -o stored/sized",
    "vectors": "vectors demo/held-out.txt --weighting tfidf --rank 2 -o stored/vectors",
    "vectors cbow": "vectors demo/corpus --method cbow --rank 4 -o stored/cbow",
    "nearest": "nearest stored/vectors --document 1",
    "drift": "drift demo/corpus demo/held-out.txt --model stored/model -k 2 -o stored/drift",
    "drift many": "drift demo/corpus demo/german.txt --each-file -k 1 -o stored/clusters",
}


def run_examples():
    """In the working folder. Returns what each printed as JSON."""
    _printed("init")
    sentencepiece.SentencePieceTrainer.train(
        input="demo/corpus/harbour.txt", model_prefix="pieces", vocab_size=100, minloglevel=2
    )
    write("binary.csv", ["id,gold,pred,prob", "1,1,1,0.9", "2,0,1,0.6", "3,0,0,0.2", "4,1,,"])
    write("sets.jsonl", [{"id": 1, "gold": ["a", "b"], "pred": ["a"]}])
    write(
        "tags.conll", ["Skye B-LOC B-LOC", "ferry O B-ORG", "", "North B-LOC B-LOC", "Pier I-LOC O"]
    )
    return {name: _printed(command) for name, command in EXAMPLES.items()}


def views_of(folder):
    with tallygram.connect(folder) as database:
        names = [name for (name,) in database.sql("show tables").fetchall()]
        found = {name: database.sql(f"from {name}") for name in names}
        return {
            name: {"columns": rows.columns, "rows": as_json(rows)} for name, rows in found.items()
        }


def as_json(relation):
    return sorted(json.dumps(row, default=str) for row in _rounded(relation.fetchall()))


def _rounded(value):
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


def _printed(command):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([*shlex.split(command), "--json"]) == 0, command
    return json.loads(out.getvalue())


def _record():
    printed = run_examples()
    folders = {
        each.name: json.loads((each / "manifest.json").read_text())
        for each in sorted(Path("stored").iterdir())
    }
    for version in VERSIONS:
        own = {name: info for name, info in folders.items() if info["format_version"] == version}
        _archive_new_kinds(version, own, printed["nearest"])


def _archive_new_kinds(version, folders, nearest):
    earlier = archives(version)
    known = {name for archive in earlier for name in _expected_in(archive)["views"]}
    if not (new := [name for name in folders if name not in known]):
        return
    expected = {"views": {name: views_of(Path("stored", name)) for name in new}, "nearest": nearest}
    expected["perplexities"] = {
        name: tallygram.score(f"stored/{name}", "demo/held-out.txt")["perplexity"]
        for name in new
        if tallygram.load(f"stored/{name}").info()["kind"] == "model"
    }
    write("expected.json", json.dumps(expected))
    part = f"-part-{len(earlier) + 1}" if earlier else ""
    with tarfile.open(RELEASED / f"format-{version}{part}.tar.xz", "w:xz") as packed:
        for name in (*(f"stored/{name}" for name in new), "demo", "expected.json"):
            packed.add(name, filter=lambda entry: entry.replace(uname="", gname="", deep=False))


def archives(version):
    """Kinds of folder that came after a format's first release are in further parts."""
    return sorted(RELEASED.glob(f"format-{version}[.-]*xz"))


def _expected_in(archive):
    with tarfile.open(archive) as packed:
        return json.load(packed.extractfile("expected.json"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        os.environ.update(TALLYGRAM_CACHE=f"{work}/cache", DO_NOT_TRACK="1")
        _record()
