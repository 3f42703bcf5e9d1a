"""Computing each example's own statistics."""

from pathlib import Path

from tallygram.metrics.evaluator import Evaluator
from tallygram.store.tables import save_parquet, scan_parquet
from tallygram.tasks.join import SCORING_ROWS


def score_examples(evaluator: Evaluator, work: tuple[Path, int, Path]) -> None:
    """Score the pairs from one row on, as many as a step takes."""
    pairs, first_row, target = work
    batch = scan_parquet(pairs).slice(first_row, SCORING_ROWS).collect()
    target.parent.mkdir(parents=True, exist_ok=True)
    save_parquet(evaluator.score(batch), target)
