import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks import curation, evaluation, jobs, models, phrases, queries, rules, scale, starting
from benchmarks.harness import TALLYGRAM, Unavailable, run_race
from tallygram.command.resources import available_cores

RACES = {
    "train": models.train,
    "raw-prose": models.raw_prose,
    "text-to-arpa": models.text_to_arpa,
    "index": models.index,
    "score": models.score,
    "sentences": models.sentences,
    "cloze": models.cloze,
    "warm-calls": models.warm_calls,
    "start-up": models.start_up,
    "cold-start": starting.cold_bleu,
    "ten-times": scale.ten_times,
    "billion": scale.billion,
    "small-files": scale.small_files,
    "hard-corpora": scale.hard_corpora,
    "orchestration": scale.orchestration,
    "first-job": jobs.first_job,
    "later-job": jobs.later_job,
    "rouge": evaluation.rouge,
    "rouge-plain": evaluation.rouge_plain,
    "wer": evaluation.wer,
    "bleu": evaluation.bleu,
    "labels": evaluation.labels,
    "auc": evaluation.auc,
    "slices": evaluation.slices,
    "bleu-chrf": evaluation.bleu_chrf,
    "ter": evaluation.ter,
    "extraction": evaluation.extraction,
    "lookups": queries.lookups,
    "count": queries.counting,
    "find": queries.finding,
    "corpus-index": phrases.building,
    "phrase-counts": phrases.asking,
    "trace": phrases.tracing,
    "index-growth": phrases.growth,
    "scores": evaluation.scores,
    "large-evaluations": evaluation.large,
    "clean": rules.cleaning,
    "filter": curation.filtering,
    "overlap": curation.overlap,
    "near-duplicates": curation.near_duplicates,
    "shard-growth": curation.shard_growth,
    "bag-of-words": curation.bag_of_words,
    "vectors-growth": scale.vectors_growth,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RACES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", type=Path, help="a folder in which to keep the prepared files")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(RACES):
        parser.error(f"no benchmark {', '.join(unknown)}; choose from {', '.join(RACES)}")
    memory = psutil.virtual_memory().total / 1e9
    hardware = f"{_processor()}, {available_cores()} cores, {memory:.0f} GB"
    print(f"{hardware}, Python {platform.python_version()}")
    print(
        f"Median (least to most) of {arguments.runs} alternating runs; ratios are to the first row."
    )
    skipped = 0
    with tempfile.TemporaryDirectory(prefix="tallygram-benchmark-") as temporary:
        work = (arguments.work or Path(temporary)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        os.environ["TALLYGRAM_CACHE"] = str(work / "cache")
        # Apart from the cache, which many contenders begin without.
        os.environ.setdefault("NUMBA_CACHE_DIR", str(work / "kernels"))
        subprocess.run([*TALLYGRAM, "cache", "warm"], check=True, capture_output=True)
        for name in arguments.names or RACES:
            try:
                run_race(RACES[name](work), arguments.runs)
            except Unavailable as reason:
                print(f"\n{name} was not run: {reason}")
                skipped += 1
    return 1 if skipped else 0


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


sys.exit(main())
