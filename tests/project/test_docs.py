"""The manual's examples run in a starter folder, and print what their pages say.

A page's `sh`, `python` and `toml` blocks run in order; `shell` and `text` blocks do not.

What an example prints is given by an `output` block after it, or by comments `# prints LINE` in it.
Each such line must be a whole printed line, in that order. Spacing is ignored, and printed lines
may be left out.

A command must succeed, unless it ends in a comment `# exit code N`. A job that begins with a
comment `# NAME.toml` is saved under that name for a later `tallygram run`; any other runs at once.
Jobs run here without Prefect, whose server is slow to start. The tutorial's sessions are checked
by test_tutorial.py.
"""

import gzip
import re
import runpy
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from helpers import ROOT, peer, write

from tallygram.cli.parser import build_parsers, parse_arguments
from tallygram.command.dispatch import run_command
from tallygram.command.options import as_flag
from tallygram.command.runner import Runner
from tallygram.command.table import COMMANDS
from tallygram.flows.jobs.job_files import checked_job
from tallygram.jobs.job_file import Choices

DOCS = ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))


def examples(page):
    """Each example's language, its code, and the lines that the page says it prints."""
    text = page.read_text(encoding="utf-8")
    found = []
    for language, code in re.findall(r"(?s)```(sh|python|toml|output)\n(.*?)```", text):
        if language == "output":
            found[-1][2].extend(code.splitlines())
        else:
            found.append((language, code, re.findall(r"# prints (.*)", code)))
    return found


def run_job(path, *flags):
    """Runs a job's steps, and returns its exit code."""
    _, settings, _ = parse_arguments(["run", str(path), *flags])
    choices = Choices(date=settings.date, label=settings.label, trial=settings.trial)
    steps = checked_job(Path(path), choices).steps
    outcomes = [run_command(step.command, step.settings, Runner(step.settings)) for step in steps]
    return 3 if any(outcome.failure for outcome in outcomes) else 0


def run_commands(cli, code):
    """Runs a block of commands, and returns what they printed."""
    printed = ""
    for command in re.split(r"(?m)^tallygram ", code)[1:]:
        arguments = shlex.split(command, comments=True)
        stated = re.search(r"# exit code (\d)", command)
        expected = int(stated[1]) if stated else 0
        if arguments[0] == "run":
            assert run_job(*arguments[1:]) == expected, command
        else:
            result = cli(*arguments)
            assert result.code == expected, result.err
            printed += result.out
    return printed


def first_not_printed(shown, printed):
    """The first of the shown lines that was not printed in its turn, or None."""
    remaining = (line.split() for line in printed.splitlines())
    for line in shown:
        if line.strip() and line.split() not in remaining:
            return line
    return None


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda p: p.name)
def test_examples_run_and_print_what_is_shown(cli, capsys, page):
    cli.ok("init")
    for language, code, shown in examples(page):
        if "cbow" in code:
            peer("gensim")
        printed = ""
        saved_job = re.match(r"# (\S+\.toml)\n", code)
        if language == "python":
            exec(code, {})
            printed = capsys.readouterr().out
        elif language == "sh":
            printed = run_commands(cli, code)
        elif saved_job:
            write(saved_job[1], code)
        else:
            assert run_job(write("job.toml", code)) == 0
        assert first_not_printed(shown, printed) is None, printed


def test_a_wrong_or_misplaced_figure_is_noticed():
    printed = "metric  value\naccuracy  0.75\nf1  0.5\n"
    assert first_not_printed(["metric value", "", "f1 0.5"], printed) is None
    assert first_not_printed(["accuracy 0.7"], printed) == "accuracy 0.7"
    assert first_not_printed(["f1 0.5", "accuracy 0.75"], printed) == "accuracy 0.75"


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
    others = {"moving.md", "benchmarks.md", "logs.md", "scale.md"}
    for page in PAGES:
        named = re.findall(r"`(--[a-z][a-z-]*)[ `=]", page.read_text(encoding="utf-8"))
        assert page.name in others or not set(named) - known, page.name


def links(page):
    """The file and the heading, if any, that each of a page's links names."""
    for path, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        if not path.startswith("https://"):
            yield Path(page.parent, path or page.name).resolve(), heading


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES]:
        for target, heading in links(page):
            assert target.exists(), (page.name, target)
            assert not heading or heading in anchors(target), (page.name, target, heading)


def test_the_front_page_lists_every_page():
    front = DOCS / "README.md"
    listed = {target for target, _ in links(front)}
    assert [page for page in PAGES if page.resolve() not in listed] == [front]


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_commands.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["reference"]()


def test_the_help_lists_every_command_once_under_a_job():
    listed = re.findall(r"(?m)^  ([a-z]+)  ", build_parsers()[""].format_help())
    assert sorted(listed) == sorted({name.split()[0] for name in COMMANDS})
