"""What is printed of a count table."""

from pathlib import Path

from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.corpus.counts import Counts


def count_outcome(folder: Path, counts: Counts) -> Outcome:
    summary = counts.info()
    return Outcome(
        summary,
        [PrintedTable("Counts", ["n", "rows"], [*enumerate(summary["rows"], 1)])],
        notes=[
            f"Words: {summary['words']:,}",
            f"Parquet files: {summary['parquet']}",
            f"Views: {', '.join(summary['views'])}, and the macro keywords(SOURCE)",
        ],
        warnings=summary["warnings"],
        output=folder,
        query="select * from totals where n = 1 order by count desc limit 10",
        headline=f"{summary['words']:,} words, {sum(summary['rows']):,} rows",
    )
