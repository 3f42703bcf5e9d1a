"""Settings of `explain`."""

from dataclasses import dataclass
from pathlib import Path

from tallygram.settings import values
from tallygram.settings.models import model_option
from tallygram.settings.options import Settings, flag, option


@dataclass(frozen=True, kw_only=True)
class ExplainSettings(Settings):
    model: Path = model_option()
    context: str = option(
        'the words so far, or "" for none', values.text, positional=True, metavar="CONTEXT"
    )
    word: str = option(
        "the next word, or </s> for the sentence's end",
        values.text,
        positional=True,
        metavar="WORD",
    )
    no_bos: bool = flag("the context is not the start of a sentence")
