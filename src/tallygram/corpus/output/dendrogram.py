"""Corpora as a tree, and their names for people to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import polars as pl

from tallygram.runs.pages.plots import Axis


@dataclass(frozen=True)
class Dendrogram:
    names: list[str]  # of the clusters 0, 1, ...
    merges: pl.DataFrame  # the rows of the view `linkage`

    def as_text(self) -> list[str]:
        lines = []
        for cluster, indent in self._walk():
            leaf = cluster < len(self.names)
            distance = None if leaf else self.merges["distance"][cluster - len(self.names)]
            lines.append(indent + (self.names[cluster] if leaf else f"{distance:.3f}"))
        return lines

    def geometry(self, width: int, row_height: int) -> dict[str, Any]:
        """The leaves from the top down, and a bracket for each merge. The root is on the left."""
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
        """Each cluster before its parts, with the branches that lead to it."""
        parts = {row[0]: row[1:] for row in self.merges.select("cluster", "first", "second").rows()}
        found, waiting = [], [(max(parts), "", "")]
        while waiting:
            cluster, own, below = waiting.pop()
            found.append((cluster, own))
            if cluster in parts:
                first, second = parts[cluster]
                waiting += [
                    (second, f"{below}└ ", f"{below}  "),
                    (first, f"{below}├ ", f"{below}│ "),
                ]
        return found


def with_short_names(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Less the folder that all share. A pattern keeps the folder before its first wildcard."""
    fixed = [re.sub(r"[^/]*/[^/]*[*?].*|/$", "", name) for name in names]
    levels = zip(*(name.split("/")[:-1] for name in fixed), strict=False)
    folder = "/".join(level[0] for level in takewhile(lambda level: len({*level}) == 1, levels))
    columns = pl.selectors.by_name("baseline", "corpus", require_all=False)
    return rows.with_columns(columns.str.strip_prefix(f"{folder}/")) if folder else rows
