"""The manual's examples, run in a starter folder."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, peer, write

from tallygram.cli.parser import build_parsers
from tallygram.flows.orchestration.job_files import checked_job
from tallygram.running.dispatch import run_command
from tallygram.running.runner import Runner
from tallygram.settings.command_table import COMMANDS


def examples(page):
    return re.findall(r"(?s)```(sh|python|toml)\n(.*?)```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page", [p for p in sorted(ROOT.glob("docs/*.md")) if examples(p)], ids=lambda p: p.name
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


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert Path(page.parent, target).exists(), (page.name, target)


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_commands.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["reference"]()


def test_the_help_lists_every_command_once_under_a_job():
    listed = re.findall(r"(?m)^  ([a-z]+)  ", build_parsers()[""].format_help())
    assert sorted(listed) == sorted({name.split()[0] for name in COMMANDS})
