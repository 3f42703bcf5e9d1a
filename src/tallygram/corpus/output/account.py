"""One step's part of the account's page."""

from typing import Any

from tallygram.corpus.account import is_one_chain
from tallygram.corpus.output.clean import clean_section
from tallygram.corpus.output.filter import filter_section
from tallygram.runs.kinds import Scan
from tallygram.runs.run import Run

# What a command shows beside its reasons and examples, in the template of its name.
_OWN_SECTIONS = {"clean": clean_section, "filter": filter_section}


def step_section(run: Run, scan: Scan) -> dict[str, Any]:
    examples = scan("dropped_texts").collect()
    reasons = [
        reason | {"examples": examples.filter(dropped=reason["dropped"]).to_dicts()}
        for reason in scan("reasons").collect().to_dicts()
    ]
    own = _OWN_SECTIONS.get(run.kind)
    return {
        "totals": scan("steps").collect().row(0, named=True),
        "reasons": reasons,
        "lines": scan("removed_lines").collect().to_dicts(),
        "own": own(scan) if own else None,
        "is_one_chain": is_one_chain,
    }
