"""The vocabulary that --vocab names."""

from pathlib import Path

import polars as pl

from tallygram.command.errors import some_of
from tallygram.inputs.sources import find_sources
from tallygram.inputs.word_lists import read_words
from tallygram.lm.arpa.foreign import refuse_model_file
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.settings.making import TrainSettings
from tallygram.store.folders import kind_of
from tallygram.store.table_files import save_parquet
from tallygram.text.tokenizers import Tokenizer


def fixed_vocabulary(
    settings: TrainSettings, tokenizer: Tokenizer, scratch: Path
) -> tuple[Path | None, list[str]]:
    """A file of the words, and warnings.

    A listed word that the tokenizer never gives is cut as it would be in the text. Otherwise all
    its occurrences would count as <unk>.
    """
    if not settings.vocab:
        return None, []
    lists, changed = [], [pl.Series("word", [], pl.String)]
    for item in settings.vocab:
        if kind_of(item.path):
            model = Ensemble.open(item.path)
            lists.append(model.vocabulary["word"])
            if model.tokenizer != tokenizer:
                changed.append(tokenizer.never_gives(lists[-1]))
            continue
        for source in find_sources([item], scratch):
            refuse_model_file(source)
            lists.append(read_words(source, settings.for_side_files()))
            changed.append(tokenizer.never_gives(lists[-1]))
    listed, odd = pl.concat(lists), pl.concat(changed).unique().sort()
    parts = tokenizer.cut(odd).explode(empty_as_null=False)
    words = pl.concat([listed.filter(~listed.is_in(odd.implode())), parts]).unique()
    save_parquet(words.to_frame("word"), scratch / "fixed.parquet", fast=True)
    return scratch / "fixed.parquet", _warnings(odd, tokenizer)


def _warnings(odd: pl.Series, tokenizer: Tokenizer) -> list[str]:
    lowered = tokenizer.cut(odd).list.join(" ") == odd.str.to_lowercase()
    warnings = []
    if lowered.any():
        warnings.append(
            f"{some_of(odd.filter(lowered).to_list())} of --vocab are put in lower case, as the "
            "text is; --keep-case keeps the capitals of both"
        )
    if not lowered.all():
        examples = some_of(odd.filter(~lowered).to_list())
        warnings.append(
            f"the {tokenizer.name} tokenizer cuts or changes {examples} of --vocab, so the "
            "vocabulary has their tokens instead; --tokenizer whitespace keeps them whole"
        )
    return warnings
