"""The comparisons that gates made, and the rows that broke, as tables of the run."""

import math
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from tallygram.runs.cells import spelled_out
from tallygram.runs.gates.not_worse import Compared
from tallygram.runs.gates.parts import Part
from tallygram.runs.new_run import RunTables, schema_of
from tallygram.runs.run import Run
from tallygram.runs.settings.gates import Gate
from tallygram.runs.statistics.measure import Measured

_MOST_BROKEN = 50


@dataclass(frozen=True)
class Evidence:
    run: Run
    measured: Measured | None
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    broken: list[pl.DataFrame] = field(default_factory=list)

    def add(
        self, gate: Gate, part: Part, compared: Compared, p_value: float, passed: bool, tests: int
    ) -> str:
        """Returns the end of the verdict's detail. `p_value` is corrected for so many `tests`."""
        found, before = compared.difference, compared.before
        names: dict[str, Any] = {"run_id": self.run.run_id, "system": compared.after.system}
        names |= {"gate": str(gate), "part": part.name}
        row = names | vars(found) | {"ci_low": found.low, "ci_high": found.high, "passed": passed}
        row |= {"baseline_run": before.run_id, "baseline": before.system}
        row["compared_with"] = before.called
        detail = ""
        if not math.isnan(found.p_value):
            test = "paired" if compared.paired else "unpaired, as the gold data differ"
            if compared.strictness > 1:
                test += ", corrected for several older runs"
            if tests > 1:
                test += ", Holm-corrected"
            row |= {"p_value": p_value, "test": test}
            detail = f", p = {p_value:.3g} ({test})"
        if not passed and compared.paired and (moved := self._moved(part, compared)) is not None:
            gain = pl.col("gain")
            counts = moved.select(fixed=(gain > 0).sum(), broken=(gain < 0).sum()).collect()
            row |= counts.row(0, named=True)
            detail += f"; rows broken: {row['broken']:,}, fixed: {row['fixed']:,}"
            worst = moved.filter(gain < 0).sort("gain", "line", "id").head(_MOST_BROKEN)
            labels = (pl.lit(value, pl.String).alias(name) for name, value in names.items())
            shown = worst.select(*labels, "id", "gold", "baseline_pred", "pred", "^show_.*$")
            self.broken.append(spelled_out(shown.collect()))
        self.comparisons.append(row)
        return detail

    def write(self, tables: RunTables) -> None:
        rows = pl.DataFrame(self.comparisons, schema_of("gate_comparisons"))
        tables.write("gate_comparisons", rows.fill_nan(None))
        if self.broken:
            tables.write_as_given("broken", pl.concat(self.broken, how="diagonal_relaxed"))

    def _moved(self, part: Part, compared: Compared) -> pl.LazyFrame | None:
        """The examples that bear on the part, each with its `gain`. None if they have no score."""
        before, after = compared.before.examples, compared.after.examples
        shared = {*before.collect_schema()} & {*after.collect_schema()}
        own = self.measured.example_column(part.metric) if self.measured else part.metric
        candidates = own, self.run.example_score
        scores = (name for name in candidates if name in shared)
        if (score := next(scores, None)) is None or not {"gold", "pred"} <= shared:
            return None
        rows = after.join(before.select("id", baseline_pred="pred", baseline_score=score), "id")
        gain = pl.col(score).cast(pl.Float64) - pl.col("baseline_score").cast(pl.Float64)
        named = part.metric if score == own else score
        if (metric := self.run.metrics.get(named)) and metric.direction == "lower":
            gain = -gain
        if part.label is not None:
            gold, old, new = (_has(rows, c, part) for c in ("gold", "baseline_pred", "pred"))
            rows = rows.filter(gold if part.score == "recall" else gold | old | new)
            if self.run.kind == "labels":
                gain = (new == gold).cast(pl.Int8) - (old == gold).cast(pl.Int8)
        return rows.with_columns(gain=gain)


def _has(rows: pl.LazyFrame, column: str, part: Part) -> pl.Expr:
    if rows.collect_schema()[column] != pl.List:
        return pl.col(column).cast(pl.String).eq_missing(part.label)
    label = pl.element().str.slice(2) if part.span_mode else pl.element()
    return pl.col(column).list.eval(label == part.label).list.any().fill_null(False)
