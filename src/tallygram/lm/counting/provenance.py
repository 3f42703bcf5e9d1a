"""What a set of counts can be trusted for. Manifests and exported tables both record it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tallygram.command.errors import InputError
from tallygram.text.tokenizers import Tokenizer, tokenizer_of

COLUMN = "provenance"

_LOSSES = {
    "pruned": "is pruned, so its counts are incomplete; use an unpruned model, or the corpus",
    "partial": "came from an incomplete count list; train from that list, with --counts",
    "absent": "has no counts, as it came from ARPA, `mix` or `prune`; use the corpus",
}


@dataclass(frozen=True)
class Provenance:
    state: str  # complete, pruned, partial or absent
    tokenizer: Tokenizer
    # Names the set of words that were kept, if others were turned into <unk>.
    unknown_mapping: str | None

    @classmethod
    def of_model(cls, manifest: Mapping[str, Any]) -> "Provenance":
        settings = manifest["settings"]
        tokenizer = tokenizer_of(settings)
        return cls(manifest["counts"], tokenizer, manifest["unknown_mapping"])

    @classmethod
    def parse(cls, text: str, source_name: str) -> "Provenance":
        try:
            fields = dict(field.split("=") for field in text.split())
            tokenizer = tokenizer_of({**fields, "keep_case": fields["case"] == "kept"})
            return cls(fields["counts"], tokenizer, fields.get("unknown"))
        except (KeyError, ValueError):
            raise InputError(f"{source_name}: its {COLUMN} is damaged; export it again") from None

    def __str__(self) -> str:
        case = "kept" if self.tokenizer.keep_case else "default"
        mapping = f" unknown={self.unknown_mapping}" if self.unknown_mapping else ""
        return f"counts={self.state} tokenizer={self.tokenizer.name} case={case}{mapping}"

    def require_complete(self, name: str) -> None:
        if self.state != "complete":
            raise InputError(f"{name} {_LOSSES.get(self.state, 'does not hold complete counts')}")
