"""Settings of `rescore`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tallygram.command import values
from tallygram.command.options import choice, column_option, flag, option, reads
from tallygram.command.values import Input
from tallygram.lm.settings.making import inputs_option
from tallygram.lm.settings.neural import ModelName, NeuralUse, any_model_option
from tallygram.lm.settings.using import RowSettings


def _columns(help: str) -> Any:
    return option(f"{help}; may be repeated", values.text, (), repeated=True, metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class RescoreSettings(NeuralUse, RowSettings):
    model: ModelName = any_model_option()
    inputs: tuple[Input, ...] = inputs_option("n-best lists, with a row for each hypothesis")
    score_column: tuple[str, ...] = _columns(
        "the column of the decoder's scores (default: score); several are added up"
    )
    lower_is_better: tuple[str, ...] = _columns("a column of costs, which are subtracted")
    higher_is_better: tuple[str, ...] = _columns("a column of scores, although named like a cost")
    numbered_ids: bool = flag("utt7-1 and utt7-2 are hypotheses of utt7, as Kaldi writes them")
    repeated_ids: str = choice(
        "what an id means that begins a second list: more hypotheses of the same sentence (merge), "
        "or another sentence (renumber, which numbers all the lists from 0)",
        ("error", "merge", "renumber"),
        "error",
    )
    model_weight: float | None = option(
        "the weight of the model's natural log probability (default: tuned on --references, or 1)",
        values.number("of 0 or more", lambda weight: weight >= 0),
        None,
    )
    length_bonus: float | None = option(
        "added for each word (default: tuned on --references, or 0)", values.number(), None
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
    missing: str = choice(
        "what a reference without a hypothesis means", ("error", "wrong", "drop"), "error"
    )
    fold: tuple[str, ...] | None = option(
        "differences that are no word errors: case, punctuation, or none",
        values.comma_list(values.one_of("case", "punctuation", "none")),
        None,
        metavar="NAME,...",
    )
    unspaced: str | None = choice(
        "whether word errors split a script without spaces into characters, or take what stands "
        "between spaces whole (default: known from the texts)",
        ("split", "whole"),
        None,
    )
    k: int = option("hypotheses to keep for each id", values.whole_number(1), 1)

    @property
    def named_scores(self) -> list[str]:
        """The columns that make up the decoder's score, if any flag names one."""
        return [*dict.fromkeys(self.score_column + self.lower_is_better + self.higher_is_better)]

    @property
    def tunes(self) -> bool:
        return bool(self.references) and None in (self.model_weight, self.length_bonus)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name in ("reference_column", "missing", "fold", "unspaced"):
            if self.is_set(name) and not self.references:
                yield f"{spell(name)} needs {spell('references')}"
        if {*self.lower_is_better} & {*self.higher_is_better}:
            yield f"{spell('lower_is_better')} and {spell('higher_is_better')} name the same column"
