"""Larger and harder corpora, and what orchestration costs."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.data import novels
from benchmarks.harness import TALLYGRAM, Contender, Race
from benchmarks.models import lmplz, ours_training


def ten_times(work: Path) -> Race:
    """Each copy permutes the words, so that the distinct n-grams grow tenfold too."""
    lines, text = _novel_words(work), work / "tenfold.txt"
    words = lines.explode().unique().sort()
    with text.open("wb") as file:
        for copy in range(10):
            _write(lines.list.eval(pl.element().replace_strict(words, words.shuffle(copy))), file)
    contenders = [
        ours_training(work, None, "2GB"),
        ours_training(work, text, "2GB"),
        lmplz(work, text),
    ]
    return Race(
        "Ten times the novels, in one file", contenders, _removing(work, "*tenfold*", "*.arpa")
    )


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
    return Race(title, contenders, _removing(work, "*hard*"))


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
def _removing(work: Path, *patterns: str) -> Iterator[None]:
    yield
    subprocess.run(
        ["rm", "-rf", *(path for each in patterns for path in work.glob(each))], check=True
    )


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
