"""The linguist's questions in the manual have the answers that it shows."""

import re
import shlex
from pathlib import Path

import polars as pl
from helpers import ROOT


def test_the_cookbook_is_right(cli, data):
    Path("sotu").symlink_to(data / "sotu")
    page = (ROOT / "docs/reference/counts.md").read_text(encoding="utf-8")
    [session] = re.findall(r"(?s)```console\n(.*?)```", page)
    answers = []
    for command, shown in re.findall(r"(?m)^\$ tallygram (.*)\n((?:[^$#\n].*\n)*)", session):
        printed = cli.ok(*shlex.split(command)).out
        if shown:
            assert printed.split() == shown.split()
            rows = shown.replace(",", "").splitlines()[2:]
            answers.append([re.split(" {2,}", row.strip()) for row in rows])

    speeches = pl.read_ndjson("sotu/addresses.jsonl.zst").with_columns(
        pl.col("text").str.to_lowercase()
    )

    def having(phrase):
        count = pl.col("text").str.count_matches(rf"\b{phrase.replace(' ', ' +')}\b")
        return speeches.with_columns(count=count).filter(pl.col("count") > 0)

    def occurs(phrase, where=True):
        return str(having(phrase).filter(where)["count"].sum())

    def decade(start):
        return pl.col("year").is_between(start, start + 9)

    total, average, decades, fifties, whigs, neighbours, forms = answers
    assert total == [["137", str(having("slavery")["year"].n_unique())]]
    assert ["1850", "49"] in [row[:2] for row in decades]
    assert all(count == occurs("slavery", decade(int(start))) for start, count, _ in decades)
    rates = cli.json("find", "sotu", "--phrase", "slavery", "--by", "year")["sources"]
    assert average == [[str(round(sum(row["per_million"] for row in rates) / len(rates)))]]
    assert not any(row["count"] for row in rates if int(row["source"]) < 1810)
    whig_years = speeches.filter(party="Whig")["year"].to_list()
    for rows, own in ((fifties, decade(1850)), (whigs, pl.col("year").is_in(whig_years))):
        assert rows == [[word, occurs(word, own), occurs(word, ~own)] for word, _, _ in rows]
    assert all(count == occurs(f"{word} trade") for word, count, _ in neighbours)
    assert forms == [[form, occurs(form), str(having(form)["year"].min())] for form, _, _ in forms]
