"""The comment before an ARPA file's header that names its tokenizer. KenLM skips such lines."""

import re
from collections.abc import Iterable

from tallygram.command.errors import InputError
from tallygram.lm.settings.making import ImportSettings
from tallygram.text.settings import MODEL_TOKENIZERS, SUBWORDS
from tallygram.text.tokenizers import Tokenizer, tokenizer_of

_NOTE = re.compile(r"# tallygram tokenizer=(\S+) case=(kept|default)")
# What every tool assumes of a file without the comment.
_USUAL = "whitespace"


def tokenizer_note(tokenizer: Tokenizer) -> str:
    if tokenizer.name == _USUAL:
        return ""
    case = "kept" if tokenizer.keep_case else "default"
    return f"# tallygram tokenizer={tokenizer.name} case={case}\n"


def imported_tokenizer(settings: ImportSettings, preamble: Iterable[str], file: str) -> Tokenizer:
    """The one that the flags ask for, or else the one that the lines before the header name."""
    notes = [note.groups() for note in map(_NOTE.fullmatch, preamble) if note]
    noted, case = notes[0] if notes else (_USUAL, "default")
    name = settings.tokenizer or noted
    if name.startswith(SUBWORDS):
        raise InputError(
            f"the words of {file} are pieces; pass the --tokenizer-file that its model was given, "
            "or --tokenizer whitespace to score text that is cut into pieces already"
        )
    if name not in MODEL_TOKENIZERS:
        raise InputError(
            f"{file} was made with the tokenizer {name!r}, which this version lacks; "
            "upgrade tallygram, or choose another with --tokenizer"
        )
    return tokenizer_of({"tokenizer": name, "keep_case": settings.keep_case or case == "kept"})
