"""What `clean` adds to the account's page: each rule's histogram, and the languages."""

import math
from typing import Any

from tallygram.corpus.settings.rules import RULES
from tallygram.runs.kinds import Scan

_MOST_LANGUAGES = 20


def clean_section(scan: Scan) -> dict[str, Any]:
    meanings = {rule.name: rule.meaning for rule in RULES}
    histograms = []
    for (rule,), bins in scan("rule_histograms").collect().group_by("rule", maintain_order=True):
        rows, limit = bins.to_dicts(), bins["limit"][0]
        # Most documents lie in one bin, and on a plain scale the others would not show.
        tallest = math.sqrt(max(row["passed"] + row["failed"] for row in rows)) or 1
        for row in rows:
            documents = row["passed"] + row["failed"]
            row["height"] = math.sqrt(documents) / tallest
            row["passed_height"] = row["height"] * row["passed"] / max(documents, 1)
        below = sum(min(max((limit - r["low"]) / (r["high"] - r["low"]), 0), 1) for r in rows)
        histograms.append(
            {
                "rule": rule,
                "meaning": meanings.get(rule, ""),
                "limit": limit,
                "bins_below_limit": below,
                "failed": bins["failed"].sum(),
                "bins": rows,
            }
        )
    languages = scan("languages").head(_MOST_LANGUAGES).collect().to_dicts()
    return {"histograms": histograms, "languages": languages}
