"""Larger and harder corpora, and what orchestration costs."""

import json
import os
import resource
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from xopen import xopen

from benchmarks.data import novels
from benchmarks.harness import TALLYGRAM, Contender, Race, calling
from benchmarks.models import ours_training
from tallygram.text.tokens import encode_lists


def ten_times(work: Path) -> Race:
    text = tenfold(work)
    contenders = [
        ours_training(work, None, "2GB"),
        ours_training(work, text, "2GB"),
    ]
    return Race("Ten times the novels, in one file", contenders, removing(work, "*tenfold*"))


def vectors_growth(work: Path) -> Race:
    repeated = work / "tenfold-repeated.txt"
    with repeated.open("wb") as file:
        file.writelines([novels(work).read_bytes()] * 10)
    texts = {"the novels": novels(work), "ten copies": repeated, "ten, permuted": tenfold(work)}
    contenders = [
        Contender(
            f"{name}, {text.stat().st_size / 1e6:,.0f} MB",
            [*TALLYGRAM, "vectors", text, "-o", work / "bags", "--memory", "1GB"],
            [work / "cache", work / "bags"],
        )
        for name, text in texts.items()
    ]
    return Race("Vectors of ten times the words", contenders, removing(work, "tenfold*", "bags"))


def tenfold(work: Path) -> Path:
    """Each copy permutes the words, so that the distinct n-grams grow tenfold too."""
    lines, text = _novel_words(work), work / "tenfold.txt"
    words = lines.explode().unique().sort()
    with text.open("wb") as file:
        for copy in range(10):
            _write(lines.list.eval(pl.element().replace_strict(words, words.shuffle(copy))), file)
    return text


def billion(work: Path, copies: int | None = None) -> Race:
    """As `ten_times`, in zstd shards. TALLYGRAM_BENCHMARK_COPIES chooses another size."""
    copies = copies or int(os.environ.get("TALLYGRAM_BENCHMARK_COPIES", 62))
    folder = work / "billion"
    training = calling(f"train {copies} copies, 2GB", train_counting_segments, folder)
    contender = Contender(training.name, training.command, [folder / "model", work / "cache"])
    return Race("Order 3 on many copies of the novels", [contender], _copies(work, folder, copies))


@contextmanager
def _copies(work: Path, folder: Path, copies: int) -> Iterator[None]:
    with removing(work, "billion", "cache"):
        words = _write_copies(work, folder / "text", copies)
        yield
        manifest = json.loads((folder / "model/manifest.json").read_text())
        if (read := manifest["read"]["words"]) != words:
            raise RuntimeError(f"{words:,} words were written, but {read:,} were read")
        segments = int((folder / "segments").read_text())
        print(f"\n{words:,} words, n-grams {manifest['ngrams']}, {segments:,} shuffle segments")


def _write_copies(work: Path, folder: Path, copies: int) -> int:
    lines = _novel_words(work)
    tokens = encode_lists(lines)
    # A line's last word is taken from a second list of spellings, which end in a newline.
    places = tokens.ids.copy()
    places[np.cumsum(tokens.lengths) - 1] += len(tokens.words)
    folder.mkdir(parents=True, exist_ok=True)
    for copy in range(copies):
        words = tokens.words.shuffle(copy)
        text = pl.concat([words + " ", words + "\n"]).gather(places).str.join("").item()
        with xopen(folder / f"{copy:03}.txt.zst", "wb", compresslevel=1, threads=0) as file:
            file.write(text.encode())
    return copies * int((tokens.words != "").to_numpy()[tokens.ids].sum())


def train_counting_segments(folder: str) -> None:
    from tallygram.cli.main import main
    from tallygram.tasks.lm.train import shuffle

    segments, save = [], shuffle.save_arrays
    shuffle.save_arrays = lambda path, arrays: segments.append(len(arrays)) or save(path, arrays)
    flags = ["--order", "3", "--tokenizer", "whitespace", "--memory", "2GB"]
    status = main(["train", f"{folder}/text", "-o", f"{folder}/model", *flags])
    Path(folder, "segments").write_text(str(sum(segments)))
    sys.exit(status)


def small_files(work: Path) -> Race:
    """A difference of 10 s between two rows is 1 ms for each file."""
    lines = pl.read_lines(novels(work), n_rows=50_000)["line"].to_list()
    contenders, model, cache = [], work / "small-model", work / "cache"
    for suffix, own in (("txt", lines), ("jsonl", [json.dumps({"text": x}) for x in lines])):
        for files in (1, 10_000):
            (folder := work / f"small-{files}-{suffix}").mkdir(exist_ok=True)
            size = len(own) // files
            for number in range(files):
                text = "\n".join(own[number * size : (number + 1) * size]) + "\n"
                (folder / f"{number:05}.{suffix}").write_text(text, encoding="utf-8")
            train = ["train", folder, "-o", model, "--order", "3"]
            for name, command, cold in (
                ("train", train, [model, cache]),
                ("train, cached", train, [model]),
                ("score", ["score", model, folder], [cache]),
                ("score, cached", ["score", model, folder], []),
            ):
                timed = calling(f"{name}, {files:,} {suffix}", print_processor_seconds, *command)
                contenders.append(replace(timed, cold=cold))
    title = "The same 50,000 lines in 1 file and in 10,000, by processor time"
    return Race(title, contenders, removing(work, "small-*"))


def print_processor_seconds(*arguments: str) -> None:
    subprocess.run([*TALLYGRAM, *arguments], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(usage.ru_utime + usage.ru_stime)


def hard_corpora(work: Path) -> Race:
    lines, chance = _novel_words(work), np.random.default_rng(0)
    tokens, sentence = lines.explode(), np.repeat(np.arange(len(lines)), lines.list.len())
    numbers = pl.Series(np.arange(len(tokens))).cast(pl.String)
    corpora = {
        "hard-one-word": tokens.set(pl.Series(chance.random(len(tokens)) < 1 / 3), "the"),
        "hard-10M-words": ("w" + numbers).zip_with(
            pl.Series(chance.random(len(tokens)) < 0.62), tokens
        ),
    }
    contenders = []
    for (name, words), memory in zip(corpora.items(), ("1GB", "2GB"), strict=True):
        text, model = work / f"{name}.txt", work / f"model-{name}"
        with text.open("wb") as file:
            _write(
                pl.DataFrame({"s": sentence, "w": words})
                .group_by("s", maintain_order=True)
                .all()["w"],
                file,
            )
        limit = ["--memory", memory]
        contenders += [
            ours_training(work, text, memory),
            Contender(f"score {name}, {memory}", [*TALLYGRAM, "score", model, text, *limit]),
            Contender(
                f"export {name}, {memory}",
                [*TALLYGRAM, "export", model, "-o", work / "hard.arpa", *limit],
            ),
        ]
    title = "A third of the words are one word; or 10M words are distinct"
    return Race(title, contenders, removing(work, "*hard*"))


def orchestration(work: Path) -> Race:
    job = work / "job.toml"
    keys = f'inputs = "{novels(work).name}"\norder = 5\ntokenizer = "whitespace"\noutput = "model"'
    job.write_text(f'[[step]]\nrun = "train"\n{keys}\n')
    plain = ours_training(work)
    contenders = [plain, Contender("the same as a job", [*TALLYGRAM, "run", job], plain.cold)]
    return Race("Training as a job, on a running Prefect server", contenders, _server(work))


def _novel_words(work: Path) -> pl.Series:
    return pl.read_lines(novels(work))["line"].str.split(" ")


def _write(lines: pl.Series, file) -> None:
    lines.list.join(" ").to_frame().write_csv(file, include_header=False, quote_style="never")


@contextmanager
def removing(work: Path, *patterns: str) -> Iterator[None]:
    try:
        yield
    finally:
        paths = [path for each in patterns for path in work.glob(each)]
        subprocess.run(["rm", "-rf", *paths], check=True)


@contextmanager
def _server(work: Path) -> Iterator[None]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    os.environ.update(
        PREFECT_HOME=str(work / "prefect"),
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        DO_NOT_TRACK="1",
    )
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--no-ui"]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        url = os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"{url}/health").is_success:
                        break
                time.sleep(1)
            yield
        finally:
            del os.environ["PREFECT_API_URL"]
            server.terminate()
