"""What a reader of the `agreement` table must know of its signs."""

from collections.abc import Iterable

from tallygram.runs.run import Run


def agreement_note(run: Run, metrics: Iterable[str]) -> str | None:
    declared = run.metrics
    lower = [name for name in dict.fromkeys(metrics) if declared[name].direction == "lower"]
    if not lower:
        return None
    return (
        f"Lower is better for {', '.join(lower)}: if people give better rows higher scores, "
        "a negative correlation is agreement."
    )
