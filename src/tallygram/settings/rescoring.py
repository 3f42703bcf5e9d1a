"""Settings of `rescore`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tallygram.settings import values
from tallygram.settings.model_use import RowSettings
from tallygram.settings.models import inputs_option, model_option
from tallygram.settings.options import flag, option, reads
from tallygram.settings.shared import column_option
from tallygram.settings.values import Input


@dataclass(frozen=True, kw_only=True)
class RescoreSettings(RowSettings):
    model: Path = model_option()
    inputs: tuple[Input, ...] = inputs_option("n-best lists, with a row for each hypothesis")
    score_column: str | None = column_option(
        "the column of the decoder's scores, higher being better (default: score)"
    )
    numbered_ids: bool = flag("utt7-1 and utt7-2 are hypotheses of utt7, as Kaldi writes them")
    model_weight: float | None = option(
        "the weight of the model's natural log probability (default: 1, or tuned on --references)",
        values.number("of 0 or more", lambda weight: weight >= 0),
        None,
    )
    length_bonus: float | None = option(
        "added for each word (default: 0, or tuned on --references)", values.number(), None
    )
    references: tuple[Input, ...] = reads(
        "the right text of each id, to tune on and to report word error rates",
        values.source,
        (),
        in_memory="prompts",
        repeated=True,
        metavar="FILE",
    )
    reference_column: str | None = column_option("the column of the references' text")
    k: int = option("hypotheses to keep for each id", values.whole_number(1), 1)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.reference_column and not self.references:
            yield f"{spell('reference_column')} needs {spell('references')}"
