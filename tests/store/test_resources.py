from helpers import write

from tallygram.command.resources import Resources, available_cores, default_memory
from tallygram.command.runner import worker_count


def test_the_defaults_respect_a_containers_limits(tmp_path):
    write("proc/self/cgroup", "0::/jobs/nightly\n")
    write("sys/fs/cgroup/jobs/nightly/memory.max", "max\n")
    write("sys/fs/cgroup/jobs/memory.max", "600000000\n")
    write("sys/fs/cgroup/jobs/nightly/cpu.max", "50000 100000\n")
    assert (default_memory(tmp_path), available_cores(tmp_path)) == (300_000_000, 1)


def test_memory_limits_the_steps_that_run_at_once():
    counts = [
        worker_count(Resources.parse({"memory": size, "workers": 8}))
        for size in ("300MB", "1GB", "64GiB")
    ]
    assert counts == [1, 3, 8]


def test_a_budget_below_the_process_is_refused_and_a_tight_one_gets_a_warning(cli):
    training = ("train", write("c.txt", "a"), "-o", "m", "--memory")
    assert "--memory cannot hold" in cli.refused(*training, "50MB")
    assert "--memory cannot hold" in cli.ok(*training, "260MB").err
