"""What became of the documents that a command divided into kept and dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command.outcome import Outcome
from tallygram.inputs.skips import Skip, by_reason
from tallygram.runs.output.gates import with_verdicts
from tallygram.runs.run import Verdict


def division_figures(read: int, dropped: int) -> dict[str, float]:
    kept = read - dropped
    return {"read": read, "kept": kept, "dropped": dropped, "dropped_rate": dropped / read}


@dataclass(frozen=True)
class Division:
    read: int
    dropped: dict[str, int]  # by reason
    files_read: int  # the others were in the cache
    files_written: int  # the others were as they should be
    skips: Sequence[Skip]
    warnings: list[str]
    verdicts: Sequence[Verdict] = ()
    withheld: bool = False  # whether a failed gate kept the outputs from being written
    report: Path | None = None

    def outcome(
        self, output: Path | None, removed_lines: int | None = None, **more: Any
    ) -> Outcome:
        output = None if self.withheld else output
        counts = division_figures(self.read, sum(self.dropped.values()))
        counted = "read {read:,}, kept {kept:,}, dropped {dropped:,}".format(**counts)
        skipped = f"Skipped {len(self.skips):,} bad record(s). " if self.skips else ""
        reasons = "".join(f"; {count:,} by {why}" for why, count in self.dropped.items())
        if removed_lines is not None:
            reasons += f". Removed {removed_lines:,} repeated line(s)"
            more["removed_lines"] = removed_lines
        files = f"New to the cache: {self.files_read:,} file(s)"
        files += f". Changed in the output: {self.files_written:,}" if output else ""
        if self.withheld:
            files += ". A gate failed, so the outputs are left as they were"
        summary = counts | {"dropped_by_reason": self.dropped, "skipped": by_reason(self.skips)}
        summary |= {"files_read": self.files_read, "files_written": self.files_written, **more}
        outcome = Outcome(
            summary,
            [],
            notes=[skipped + counted.capitalize() + reasons, files],
            warnings=[*self.warnings],
            output=output or self.report,
            page_folder=self.report,
            headline=counted,
        )
        return with_verdicts(outcome, self.verdicts)
