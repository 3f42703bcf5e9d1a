from pathlib import Path

import numpy as np
import pytest
from helpers import random_corpus, snapshot, write

import tallygram
from tallygram.command.runner import Runner
from tallygram.command.values import Input
from tallygram.flows.lm.stages.shuffling import finish_shuffle
from tallygram.flows.lm.train import train
from tallygram.lm.counting import partitions
from tallygram.lm.settings.making import TrainSettings
from tallygram.tasks.lm.train import shuffle


def narrow(monkeypatch, fan_out):
    monkeypatch.setattr(partitions, "FAN_OUT", fan_out)
    monkeypatch.setattr(partitions, "GROUP_RANGES", fan_out)


def tables(folder):
    return [data for name, data in sorted(snapshot(folder).items()) if name.endswith(".parquet")]


def test_more_levels_give_the_same_tables(tiny_partitions, small_parts, monkeypatch):
    text = write("text.txt", "\n".join(random_corpus(0, lines=30)))
    tallygram.train(text, "one", order=3)
    tallygram.export("one", "model.arpa")
    tallygram.import_arpa("model.arpa", "one-imported")
    narrow(monkeypatch, 2)
    tallygram.train(text, "many", order=3)
    tallygram.import_arpa("model.arpa", "many-imported")
    tallygram.export("one", "many.arpa")
    assert Path("many.arpa").read_bytes() == Path("model.arpa").read_bytes()
    assert tables("many") == tables("one") != []
    assert tables("many-imported") == tables("one-imported") != []


class Failing(Runner):
    """Runs every task twice, and fails after the second round of shuffling groups."""

    rounds = 0

    def map(self, stage, step, items):
        super().map(stage, step, items)
        results = super().map(stage, step, items)
        self.rounds += stage == "shuffle groups"
        if self.rounds == 2:
            raise ConnectionError
        return results


def test_shuffled_files_go_at_once_and_a_rerun_resumes(tiny_partitions, small_parts, monkeypatch):
    monkeypatch.setenv("TALLYGRAM_CACHE", "cache")
    text = write("text.txt", "\n".join(random_corpus(1)))
    tallygram.train(text, "one", order=2)
    narrow(monkeypatch, 3)
    settings = TrainSettings(inputs=(Input(str(text), Path.cwd()),), output=Path("many"), order=2)
    with pytest.raises(ConnectionError):
        train(settings, Failing(settings))
    [folder] = Path("cache").rglob("shuffled")
    assert {path.name.partition("-")[0] for path in folder.iterdir()} == {"group"}
    stages = []
    runner = Runner(settings)
    runner.map = lambda *work: stages.append(work[0]) or Runner.map(runner, *work)
    train(settings, runner)
    assert "count" in stages and "shuffle" not in stages
    assert tables("many") == tables("one")


@pytest.mark.parametrize("crowded", [False, True])
def test_segments_grow_with_the_corpus(tiny_partitions, monkeypatch, crowded):
    narrow(monkeypatch, 32)
    segments = []
    for batches in (8, 16, 32):
        # Each word comes once: as the last of a context, or before one crowded word.
        folder, words = Path(f"shuffled-{batches}"), 160 * batches
        ids = np.arange(words, dtype=np.int32).reshape(160, batches).T
        masses = np.bincount([5] * words if crowded else ids.ravel())
        routing = shuffle.Routing(folder, (), *partitions.plan_ranges(masses, 4))
        windows = [np.stack([own, own, own * 0 + 5 if crowded else own, own], 1) for own in ids]
        sizes = [routing.save(number, own) for number, own in enumerate(windows)]
        runner = Counting(TrainSettings(inputs=(), output=folder))
        found = finish_shuffle(routing, sizes, 4, words, runner)
        assert sum(len(next(partition.batches())) for partition in found) == words
        segments.append(sum(map(len, sizes)) + runner.segments)
    # One level would write four times as many at each doubling.
    assert segments[2] < 5 * segments[0] and segments[2] < 2.25 * segments[1], segments


class Counting(Runner):
    segments = 0

    def map(self, stage, step, items):
        results = super().map(stage, step, items)
        files = (
            results if stage == "shuffle groups" else [file for _, own in results for file in own]
        )
        self.segments += sum(map(len, files))
        return results
