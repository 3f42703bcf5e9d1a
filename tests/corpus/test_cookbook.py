"""The linguist's questions in the manual have the answers that it shows."""

import re
import shlex
from collections import Counter
from pathlib import Path

from helpers import ROOT


def test_the_cookbook_is_right(cli, data):
    Path("novels").symlink_to(data / "novels/raw")
    page = (ROOT / "docs/reference/counts.md").read_text(encoding="utf-8")
    [session] = re.findall(r"(?s)```console\n(.*?)```", page)
    answers = []
    for command, shown in re.findall(r"(?m)^\$ tallygram (.*)\n((?:[^$#\n].*\n)*)", session):
        printed = cli.ok(*shlex.split(command)).out
        if shown:
            assert printed.split() == shown.split()
            answers.append([re.split(" {2,}", row.strip()) for row in shown.splitlines()[2:]])

    books = {str(p): p.read_text(encoding="utf-8-sig").lower() for p in Path("novels").iterdir()}

    def occurs(phrase, *names):
        pattern = r"(?<![^\W_])" + r"[^\S\n]*(?:\s)[^\S\n]*".join(phrase.split()) + r"(?![^\W_])"
        return sum(len(re.findall(pattern, books[name])) for name in names or books)

    rates, keywords, neighbours, shared, song, frames = answers
    found, expected = Counter(), Counter()
    doyle = "novels/Doyle_Hound_1902.txt"
    for phrase, count, names in (
        *(("of course", row[1], [row[0]]) for row in rates),
        *((row[0], row[1], [doyle]) for row in keywords),
        *((f"{row[0]} moor", row[1], []) for row in neighbours),
        *((row[0], row[1], []) for row in shared + frames),
    ):
        found[phrase, *names], expected[phrase, *names] = int(count), occurs(phrase, *names)
    assert found == expected
    lines = books["novels/Stevenson_Treasure_1883.txt"].split("\n")
    assert all(match.lower() in lines[int(line.replace(",", "")) - 1] for line, match in song)
