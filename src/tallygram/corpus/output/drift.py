"""What a comparison of corpora has to show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import polars as pl

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.runs.kinds import Scan
from tallygram.runs.output.headline import headline_of
from tallygram.runs.pages.plots import Axis
from tallygram.runs.report import Report
from tallygram.runs.run import Run

_DRAWN_CORPORA = 60
_MOST_ROWS = 2000


def drift_outcome(report: Report) -> Outcome:
    corpora, changed, merges = (
        report.table(name).drop("run_id") for name in ("corpora", "changed_ngrams", "linkage")
    )
    names = corpora["corpus"].to_list()
    sizes, pairs, top = (
        with_short_names(rows, names) for rows in (corpora, report.table("drift"), changed)
    )
    baseline = sizes["corpus"][0]
    pairs = pairs.filter(baseline=baseline).drop("run_id", "baseline")
    top = top.drop("baseline").filter(pl.int_range(pl.len()).over("corpus", "n") < 5)
    printed = [
        PrintedTable.of_frame("Corpora", _filled(sizes.drop("cluster"))),
        PrintedTable.of_frame(f"Against {baseline}", _filled(pairs)),
    ]
    notes = []
    if top.height:
        printed.append(PrintedTable.of_frame("Changed most", top))
    else:
        notes.append("No n-gram's share differs from the baseline's.")
    if 2 < corpora.height <= _DRAWN_CORPORA:
        notes += Dendrogram(sizes["corpus"].to_list(), merges).as_text()
    listed = {"corpora": corpora, "changed_ngrams": changed, "linkage": merges}
    return Outcome(
        report.summary() | {name: rows.to_dicts() for name, rows in listed.items()},
        printed,
        notes=notes,
        warnings=report.run.warnings,
        query="select * from drift",
        headline=headline_of(report),
    )


def drift_warnings(corpora: pl.DataFrame) -> list[str]:
    empty = corpora["empty"].sum()
    return [f"{empty:,} document(s) have no words, and no length to compare"] if empty else []


def _filled(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(column.name for column in rows if column.count())


def drift_section(run: Run, scan: Scan) -> dict[str, Any]:
    whole_names = scan("corpora").collect()["corpus"].to_list()
    corpora, pairs, changed, merges = (
        with_short_names(scan(name).collect(), whole_names)
        for name in ("corpora", "drift", "changed_ngrams", "linkage")
    )
    names = corpora["corpus"].to_list()
    return {
        "corpora": corpora.to_dicts(),
        "pairs": pairs.filter(baseline=names[0]).to_dicts(),
        "changed": changed.top_k(_MOST_ROWS, by="log_likelihood")
        .sort("log_likelihood", "ngram", descending=[True, False])
        .to_dicts(),
        "tree": Dendrogram(names, merges).geometry(480, 18) if merges.height else None,
    }


@dataclass(frozen=True)
class Dendrogram:
    names: list[str]  # of the clusters 0, 1, ...
    merges: pl.DataFrame  # the rows of the view `linkage`

    def as_text(self) -> list[str]:
        lines = []
        for cluster, indent in self._walk():
            if cluster < len(self.names):
                lines.append(indent + self.names[cluster])
            else:
                lines.append(f"{indent}{self.merges['distance'][cluster - len(self.names)]:.3f}")
        return lines

    def geometry(self, width: int, row_height: int) -> dict[str, Any]:
        """Place the leaves from the top down, and a bracket for each merge, left of its parts."""
        axis = Axis.over([0, *self.merges["distance"]], width)
        leaves = [cluster for cluster, _ in self._walk() if cluster < len(self.names)]
        at = {leaf: (float(width), (row + 0.5) * row_height) for row, leaf in enumerate(leaves)}
        brackets = []
        for merge in self.merges.to_dicts():
            (x1, y1), (x2, y2) = at[merge["first"]], at[merge["second"]]
            x = round(width - axis.at(merge["distance"]), 1)
            at[merge["cluster"]] = x, (y1 + y2) / 2
            brackets.append(f"M{x1:g} {y1:g}H{x:g}V{y2:g}H{x2:g}")
        return {
            "axis": axis,
            "leaves": [(self.names[leaf], at[leaf][1]) for leaf in leaves],
            "path": "".join(brackets),
            "height": len(leaves) * row_height,
        }

    def _walk(self) -> list[tuple[int, str]]:
        """List each cluster before its parts, with the branches that lead to it."""
        parts = {row[0]: row[1:] for row in self.merges.select("cluster", "first", "second").rows()}
        found, waiting = [], [(max(parts), "", "")]
        while waiting:
            cluster, own, below = waiting.pop()
            found.append((cluster, own))
            if cluster in parts:
                first, second = parts[cluster]
                waiting.append((second, f"{below}└ ", f"{below}  "))
                waiting.append((first, f"{below}├ ", f"{below}│ "))
        return found


def with_short_names(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Take off the folder that all names share. A pattern keeps that before its wildcard."""
    fixed = [re.sub(r"[^/]*/[^/]*[*?].*|/$", "", name) for name in names]
    levels = zip(*(name.split("/")[:-1] for name in fixed), strict=False)
    folder = "/".join(level[0] for level in takewhile(lambda level: len({*level}) == 1, levels))
    columns = pl.selectors.by_name("baseline", "corpus", require_all=False)
    return rows.with_columns(columns.str.strip_prefix(f"{folder}/")) if folder else rows
