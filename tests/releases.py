"""What releases promise: their public names, and folders that later versions must open.

After adding to the public surface or raising the format version, run `python tests/releases.py`.
It only adds: no pinned name is removed, and no archive is replaced.
"""

import contextlib
import inspect
import io
import json
import os
import shlex
import tarfile
import tempfile
from pathlib import Path

import polars as pl
import sentencepiece
from helpers import write

import tallygram
from tallygram.cli.main import main
from tallygram.settings.command_table import COMMANDS
from tallygram.settings.options import as_flag
from tallygram.settings.schedule import JobSettings, Schedule
from tallygram.store.folders import SUBWORD_FORMAT_VERSION

RELEASED = Path(__file__).resolve().with_name("released")
SURFACE = RELEASED / "surface.txt"
VERSIONS = range(1, SUBWORD_FORMAT_VERSION + 1)

_TICKETS = "--gold demo/tickets-gold.csv --pred demo/tickets-pred.csv"
_TEXT_METRICS = "rouge,bleu,chrf,chrf++,wer,cer,exact_match,levenshtein,hamming,cosine,soft_cosine"
EXAMPLES = {
    "train": "train demo/corpus -o stored/model",
    "train german": "train demo/german.txt -o german --tokenizer unicode --order 2",
    "smooth": "smooth stored/model -o stored/add-delta --smoothing add-delta --order 2",
    "mix": "mix stored/model german --weights 0.75,0.25 -o stored/mixture",
    "prune": "prune stored/mixture --max-ngrams 1500 -o stored/pruned",
    "train subwords": "train demo/corpus --tokenizer-file pieces.model -o stored/subwords",
    "explain": "explain stored/model the ferry",
    "export": "export german -o german.arpa",
    "export table": "export german -o out/counts.parquet",
    "import": "import german.arpa -o stored/imported --tokenizer unicode",
    "check": "check stored/model",
    "index": "index stored/model",
    "score": "score stored/model demo/held-out.txt -o out/lines.parquet --top-k 2"
    " --report stored/score --gate 'perplexity <= 1000'",
    "score tokens": "score stored/model demo/held-out.txt -o out/tokens.parquet --per-token",
    "predict": "predict stored/model the",
    "generate": "generate stored/model",
    "cloze": "cloze stored/model 'the ____ leaves'",
    "classify": "classify --model en=stored/model --model de=german 'the sea'",
    "predict rows": "predict stored/model --inputs demo/prompts.csv -o out/predict.parquet",
    "generate rows": "generate stored/model --inputs demo/prompts.csv -o out/generate.parquet",
    "cloze rows": "cloze stored/model --inputs blanks.txt -o out/cloze.parquet",
    "classify rows": "classify --model en=stored/model --model de=german"
    " --inputs demo/languages.csv -o out/classify.parquet",
    "rescore": "rescore stored/model n-best.csv -o out/rescore.parquet",
    "rescore tuned": "rescore stored/model n-best.csv --references said.csv -o out/tuned.parquet",
    "pairs": "pairs stored/model pairs.jsonl -o out/pairs.parquet",
    "score beside": "score stored/model demo/held-out.txt --beside stored/subwords"
    " --report stored/side-by-side",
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
    " --keep head -o out/kept.parquet --dropped out/dropped.parquet --report stored/filter",
    "dedup": "dedup demo/languages.csv demo/languages.csv --near 0.8 -o out/distinct.parquet"
    " --dropped out/copies.parquet --clusters out/clusters.parquet --gate kept>=1",
    "decontaminate": "decontaminate demo/corpus --items demo/held-out.txt -n 3 -o out/clean.parquet"
    " --dropped out/contaminated.parquet --matches out/matches.parquet",
    "overlap": "overlap demo/corpus --items demo/languages.csv -n 2 -o out/overlap.parquet",
    "count": "count demo/corpus --by file -o stored/counts",
    "find": "find demo/corpus --phrase 'the * leaves' -o out/matches.parquet",
    "vectors": "vectors demo/held-out.txt --weighting tfidf --rank 2 -o stored/vectors",
    "vectors cbow": "vectors demo/corpus --method cbow --rank 4 -o stored/cbow",
    "nearest": "nearest stored/vectors --document 1",
    "nearest words": "nearest stored/vectors --word ferry",
    "drift": "drift demo/corpus demo/held-out.txt --model stored/model -k 2 -o stored/drift",
    "drift many": "drift demo/corpus demo/german.txt --each-file -k 1 -o stored/clusters",
    "history": "history stored/labels -o history.html",
    "leaderboard": "leaderboard stored/systems -o leaderboard.html",
    "sql": "sql stored/model 'from vocab' -o vocab.csv",
    "info model": "info stored/model",
    "info report": "info stored/labels",
    "cache": "cache",
}


def run_examples():
    """In the working folder. Returns what each printed as JSON."""
    _printed("init")
    write("blanks.txt", "the ____ leaves")
    write("n-best.csv", ["id,text,score", "a,the ferry,-2", "a,the fairy,-1"])
    write("said.csv", ["id,text", "a,the ferry"])
    write("pairs.jsonl", [{"sentence_good": "the ferry leaves", "sentence_bad": "ferry the"}])
    sentencepiece.SentencePieceTrainer.train(
        input="demo/corpus/harbour.txt", model_prefix="pieces", vocab_size=100, minloglevel=2
    )
    write("binary.csv", ["id,gold,pred,prob", "1,1,1,0.9", "2,0,1,0.6", "3,0,0,0.2", "4,1,,"])
    write("sets.jsonl", [{"id": 1, "gold": ["a", "b"], "pred": ["a"]}])
    write(
        "tags.conll", ["Skye B-LOC B-LOC", "ferry O B-ORG", "", "North B-LOC B-LOC", "Pier I-LOC O"]
    )
    return {name: _printed(command) for name, command in EXAMPLES.items()}


def public_surface(printed):
    """A line for each thing that a user's program may rely on."""
    lines = {*_python_names(), *_settings()}
    for name, value in printed.items():
        lines |= {f"json {name}: {key}" for key in _keys(value)}
    for file in Path("out").iterdir():
        lines.add(f"output {file.stem}: {', '.join(pl.read_parquet_schema(file))}")
    for folder in Path("stored").iterdir():
        for view, table in views_of(folder).items():
            lines |= {f"view {view}: {column}" for column in table["columns"]}
    return lines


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


def _keys(value, path=""):
    for item in value if isinstance(value, list) else ():
        yield from _keys(item, f"{path}[]")
    for key, item in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"
        yield from _keys(item, f"{path}.{key}")


def _python_names():
    from tallygram.flows import prefect_flows

    public = {name: getattr(tallygram, name) for name in tallygram.__all__}
    public |= {"job_flow": prefect_flows.job_flow.fn, "step_flow": prefect_flows.step_flow}
    for name, thing in list(public.items()):
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            members = (key for key in vars(thing) if key[0] != "_" or key == "__getitem__")
            public |= {f"{name}.{key}": getattr(thing, key) for key in members}
    for name, thing in public.items():
        yield f"python {name}"
        if inspect.isclass(thing) and issubclass(thing, Exception):
            yield from (f"python {name} is a {base.__name__}" for base in thing.__mro__[1:-2])
        elif callable(thing):
            for place, each in enumerate(inspect.signature(thing).parameters.values()):
                where = place if each.kind is each.POSITIONAL_OR_KEYWORD else "keyword"
                default = "" if each.default is each.empty else f" = {each.default!r}"
                if each.name != "self":
                    yield f"python {name}: {where} {each.name}{default}"


def _settings():
    kinds = {name: command.settings for name, command in COMMANDS.items()}
    for name, kind in (kinds | {"job file": JobSettings, "job schedule": Schedule}).items():
        positional = [key for key, option in kind.declarations().items() if option.positional]
        for key, option in kind.declarations().items():
            flag = f"{positional.index(key)} {key}" if option.positional else as_flag(key)
            default = "" if option.required else f" = {option.default!r}"
            yield f"setting {name}: {flag}{default}"
            others = [option.short, "repeats" if option.repeated else None]
            others += option.metavar.split("|") if "|" in (option.metavar or "") else []
            yield from (f"setting {name}: {flag} {other}" for other in others if other)
    yield from (f"step {name}" for name, command in COMMANDS.items() if command.is_step)


def _record():
    lines = public_surface(printed := run_examples())
    pinned = SURFACE.read_text().splitlines() if SURFACE.exists() else []
    SURFACE.write_text("".join(f"{line}\n" for line in sorted(lines | {*pinned})))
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
