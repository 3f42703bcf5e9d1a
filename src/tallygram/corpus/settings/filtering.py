"""Settings of `filter`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import choice, column_option, option, reads
from tallygram.command.values import Input
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.corpus.settings.shared import fold_option
from tallygram.lm.settings.kenlm import (
    KenlmFile,
    KenlmUse,
    max_unknown_option,
    named_scoring_model,
    scoring_model,
    scoring_model_option,
)
from tallygram.lm.settings.making import inputs_option
from tallygram.lm.settings.neural import ModelName

BUCKETS = ("head", "middle", "tail")


_share = values.number("above 0, up to 100", lambda percent: 0 < percent <= 100)


def _two_percentiles(value: Any) -> tuple[float, ...]:
    cuts: tuple[float, ...] = values.comma_list(_share)(value)
    if len(cuts) != 2 or cuts[0] > cuts[1]:
        raise ValueError(f"must be two rising percentiles, such as 30,60, not {value!r}")
    return cuts


@dataclass(frozen=True, kw_only=True)
class FilterSettings(KenlmUse, DocumentOutputs):
    model: ModelName = scoring_model_option()
    inputs: tuple[Input, ...] = inputs_option("the documents")
    split: str | None = choice(
        "whether each line of a document is a sentence, or it is prose (default: prose if a text "
        "file's lines are wrapped)",
        ("lines", "sentences"),
        None,
    )
    min_perplexity: float | None = option("keep no lower perplexity", values.positive_number, None)
    max_perplexity: float | None = option("keep no higher perplexity", values.positive_number, None)
    percentile: float | None = option(
        "keep this percentage of each group, the best first", _share, None, metavar="P"
    )
    keep: tuple[str, ...] = option(
        "the buckets to keep", values.comma_list(values.one_of(*BUCKETS)), BUCKETS, metavar="A,B"
    )
    buckets: tuple[float, ...] = option(
        "the percentiles at which head and middle end", _two_percentiles, (30, 60), metavar="P,P"
    )
    by: str | None = column_option("take percentiles within each value of this column")
    fold: str | None = fold_option("values of --by that differ in case or in a number's form")
    group_model: tuple[tuple[str, ModelName], ...] = reads(
        "score one value of --by with a model of its own; may be repeated",
        named_scoring_model,
        (),
        repeated=True,
        metavar="VALUE=MODEL",
    )
    group_tokenizer: tuple[tuple[str, Path], ...] = reads(
        "the --tokenizer-file of one kenlm: --group-model; may be repeated",
        values.named_path,
        (),
        repeated=True,
        metavar="VALUE=FILE",
    )
    general_model: ModelName | None = reads(
        "rank by cross-entropy under MODEL less that under this model (Moore-Lewis)",
        scoring_model,
        None,
        metavar="MODEL",
    )
    max_difference: float | None = option(
        "keep no higher cross-entropy difference, in bits a token", values.number(), None
    )
    max_unknown: float | None = max_unknown_option(
        "stop if the model lacks more than this share of the words that a group would keep "
        "(default: 0.7, or 0.5 with a kenlm: model)"
    )

    @property
    def model_files(self) -> list[Path]:
        """The models and tokenizers that are paths."""
        named = (self.group_model, self.group_tokenizer)
        given = [self.model, self.general_model, self.tokenizer_file]
        given += [each for pairs in named for _, each in pairs]
        return [each for each in given if isinstance(each, Path)]

    @property
    def has_rule(self) -> bool:
        rules = ("min_perplexity", "max_perplexity", "max_difference", "percentile", "keep")
        return any(map(self.is_set, rules))

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name, needed in (("group_model", "by"), ("max_difference", "general_model")):
            if self.is_set(name) and not self.is_set(needed):
                yield f"{spell(name)} needs {spell(needed)}"
        for group, _ in self.group_tokenizer:
            if not isinstance(dict(self.group_model).get(group), KenlmFile):
                yield f"{spell('group_tokenizer')} needs {spell('group_model')} {group}=kenlm:FILE"
        if len(dict(self.group_model)) < len(self.group_model):
            yield f"{spell('group_model')} names a group twice"
