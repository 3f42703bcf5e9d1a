"""Settings of `rescore`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tallygram.settings import values
from tallygram.settings.model_use import RowSettings
from tallygram.settings.models import inputs_option
from tallygram.settings.neural import ModelName, NeuralUse, any_model_option
from tallygram.settings.options import flag, option, reads
from tallygram.settings.shared import column_option
from tallygram.settings.values import Input


class _Default(float):
    """Differs from the same number given by the user, which is never tuned."""


@dataclass(frozen=True, kw_only=True)
class RescoreSettings(NeuralUse, RowSettings):
    model: ModelName = any_model_option()
    inputs: tuple[Input, ...] = inputs_option("n-best lists, with a row for each hypothesis")
    score_column: str | None = column_option(
        "the column of the decoder's scores, higher being better (default: score)"
    )
    numbered_ids: bool = flag("utt7-1 and utt7-2 are hypotheses of utt7, as Kaldi writes them")
    model_weight: float = option(
        "the weight of the model's natural log probability, or else tuned on --references",
        values.number("of 0 or more", lambda weight: weight >= 0),
        _Default(1),
    )
    length_bonus: float = option(
        "added for each word, or else tuned on --references", values.number(), _Default(0)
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

    @property
    def given(self) -> tuple[float | None, float | None]:
        """The weight and the bonus, or None for one that is left to tune."""
        weight, bonus = self.model_weight, self.length_bonus
        return (
            None if isinstance(weight, _Default) else weight,
            None if isinstance(bonus, _Default) else bonus,
        )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.reference_column and not self.references:
            yield f"{spell('reference_column')} needs {spell('references')}"
