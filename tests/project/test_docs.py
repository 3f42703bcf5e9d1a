"""The manual's examples, run in a starter folder."""

import gzip
import re
import runpy
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from helpers import ROOT, peer, write

from tallygram.cli.parser import build_parsers
from tallygram.command.dispatch import run_command
from tallygram.command.options import as_flag
from tallygram.command.runner import Runner
from tallygram.command.table import COMMANDS
from tallygram.flows.jobs.job_files import checked_job


def examples(page):
    return re.findall(r"(?s)```(sh|python|toml)\n(.*?)```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page", [p for p in sorted(ROOT.glob("docs/**/*.md")) if examples(p)], ids=lambda p: p.name
)
def test_examples_run(cli, page):
    cli.ok("init")
    for language, code in examples(page):
        if "cbow" in code:
            peer("gensim")
        if language == "python":
            exec(code, {})
        elif language == "toml":
            for step in checked_job(write("job.toml", code)).steps:
                run_command(step.command, step.settings, Runner(step.settings)).raise_if_failed()
        else:
            for command in re.split(r"(?m)^tallygram ", code)[1:]:
                cli.ok(*shlex.split(command, comments=True))


def test_the_readmes_commands_run(cli):
    cli.ok("init")
    held_out = Path("demo/held-out.txt").read_bytes()
    for name in ("held-out.txt", "crawl/a.txt", "references.txt", "summaries.txt"):
        write(name, held_out)
    write("corpus/a.txt.gz", gzip.compress(Path("demo/corpus/harbour.txt").read_bytes()))
    shutil.copy("demo/tickets-gold.csv", "gold.csv")
    pl.read_csv("demo/tickets-pred.csv").write_parquet("predictions.parquet")
    write("judged.jsonl", [{"rating": n % 5, "document": n // 2} for n in range(20)])
    own_files = examples(ROOT / "README.md")[-1][1].replace("s3://corpora/", "")
    commands = re.split(r"(?m)(?:^|&& )tallygram ", own_files)[1:]
    assert len(commands) > 10
    for command in commands:
        cli.ok(*shlex.split(command, comments=True))


def test_every_flag_that_the_manual_names_exists():
    known = {as_flag(name) for each in COMMANDS.values() for name in each.settings.declarations()}
    known |= {"--json", "--help", "--version"}
    # These pages also give the flags of other programs.
    others = {"moving.md", "benchmarks.md", "jobs.md", "scale.md"}
    for page in sorted(ROOT.glob("docs/**/*.md")):
        named = re.findall(r"`(--[a-z-]+)[ `=]", page.read_text(encoding="utf-8"))
        assert page.name in others or not set(named) - known, page.name


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert Path(page.parent, target).exists(), (page.name, target)


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_commands.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["reference"]()


def test_the_help_lists_every_command_once_under_a_job():
    listed = re.findall(r"(?m)^  ([a-z]+)  ", build_parsers()[""].format_help())
    assert sorted(listed) == sorted({name.split()[0] for name in COMMANDS})
