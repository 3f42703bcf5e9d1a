"""Models that pay nothing for a part of the text that another beside them predicts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tallygram.command.errors import InputError
from tallygram.inputs.records import read_records
from tallygram.inputs.sources import Source
from tallygram.lm.scoring.scorer import Scorer
from tallygram.lm.settings.using import ScoreSettings


class _Distinction(NamedTuple):
    name: str
    texts: tuple[str, str]  # which differ in nothing else
    sign: str  # a pattern that any text with this distinction matches


_PUNCTUATION = _Distinction("punctuation", ("the sea.", "the sea"), r"\p{P}")
_SPACING = _Distinction(
    "the spaces beside punctuation", ("the sea.", "the sea ."), r"\S\p{P}|\p{P}\S"
)
_DISTINCTIONS = (
    _Distinction("case", ("The sea", "the sea"), r"\p{Lu}"),
    _PUNCTUATION,
    _SPACING,
    _Distinction(
        "characters that it lacks",
        ("the sea", "the sea \N{RUNIC LETTER FEHU FEOH FE F}"),
        r"[^\x00-\x7F]",
    ),
)


def check_fair_ranking(
    settings: ScoreSettings,
    scorers: Mapping[str, Scorer],
    summaries: Mapping[str, Mapping[str, Any]],
    sources: Sequence[Source],
) -> list[str]:
    """Refuse a ranking that a model may owe to what its tokenizer drops. Returns warnings.

    A model that loses in spite of that advantage is ranked rightly.
    """
    # Found by trial, since a tokenizer from a file may do anything.
    dropped = {
        name: {each for each in _DISTINCTIONS if scorer.cuts_alike(*each.texts)}
        for name, scorer in scorers.items()
    }
    unequal = set.union(*dropped.values()) - set.intersection(*dropped.values())
    at_stake = {each for each in unequal if _occurs(each, settings, sources)}
    ranked = sorted(scorers, key=lambda name: summaries[name]["bits_per_byte"])
    warnings = []
    for place, name in enumerate(ranked):
        unpaid = dropped[name] & at_stake
        if not unpaid:
            continue
        fact = f"{name} pays no bits for {_listed(unpaid)}, which its tokenizer drops"
        beaten = [other for other in ranked[place + 1 :] if unpaid - dropped[other]]
        if beaten and not settings.force:
            raise InputError(
                f"{fact}, and may rank above {beaten[0]} for that alone; train it with "
                "--tokenizer whitespace or char, which drop none of that, or pass --force to "
                "rank the models as they are"
            )
        warnings.append(f"{fact}; the whole text would cost it more")
    return warnings


def _occurs(distinction: _Distinction, settings: ScoreSettings, sources: Sequence[Source]) -> bool:
    batches = read_records(sources, settings, (), {}, [])
    return any(batch["text"].str.contains(distinction.sign).any() for _, batch in batches)


def _listed(distinctions: set[_Distinction]) -> str:
    if _PUNCTUATION in distinctions:
        distinctions = distinctions - {_SPACING}
    return " or ".join(each.name for each in _DISTINCTIONS if each in distinctions)
