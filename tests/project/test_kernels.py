"""A small job compiles nothing, `cache warm` compiles everything, and both ways agree."""

import json
import os
import subprocess
import sys
from pathlib import Path

from helpers import ROOT, TALLYGRAM, write

SMALL_JOBS = """if True:
    import json, sys, warnings
    from contextlib import nullcontext
    from pathlib import Path
    from tallygram.cli.warm_kernels import run_small_jobs
    from tallygram.command.compiling import compiling_everything

    warnings.simplefilter("ignore")
    with compiling_everything() if sys.argv[1] == "compiled" else nullcontext():
        print(json.dumps([run_small_jobs(Path("jobs").absolute()), "numba" in sys.modules]))
"""


def kernels_in(cache):
    return {path.name.split("-")[0] for path in Path(cache).rglob("*.nbi")}


def run(*command, cache):
    environment = os.environ | {"TALLYGRAM_CACHE": str(Path(cache).absolute())}
    del environment["NUMBA_CACHE_DIR"]
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout


def test_warming_compiles_every_kernel_and_changes_no_result():
    Path("jobs").mkdir()
    in_python, loaded = json.loads(run(sys.executable, "-c", SMALL_JOBS, "small", cache="cold"))
    assert not loaded and not kernels_in("cold")

    run(*TALLYGRAM, "cache", "warm", cache="warm")
    declared = set()
    for file in (ROOT / "src/tallygram").rglob("*.py"):
        for definition in file.read_text(encoding="utf-8").split("\n@compiled")[1:]:
            declared.add(f"{file.stem}.{definition.partition('def ')[2].partition('(')[0]}")
    assert kernels_in("warm") == declared

    before = {*Path("warm").rglob("*.nbc")}
    compiled, loaded = json.loads(run(sys.executable, "-c", SMALL_JOBS, "compiled", cache="warm"))
    assert loaded and compiled == in_python
    assert {*Path("warm").rglob("*.nbc")} == before


def test_bleu_and_rouge_on_two_hundred_pairs_compile_nothing(data):
    for name in ("refA", "ONLINE-B"):
        text = next((data / "wmt23/en-de").rglob(f"{name}.txt")).read_text(encoding="utf-8")
        write(f"{name}.txt", text.splitlines()[:200])
    sides = ["--gold", "refA.txt", "--pred", "ONLINE-B.txt"]
    run(*TALLYGRAM, "eval", "text", *sides, "--metrics", "bleu,rouge,wer", "-o", "r", cache="cold")
    assert not kernels_in("cold")
