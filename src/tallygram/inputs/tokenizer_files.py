"""Reading the file that --tokenizer-file names."""

import hashlib
from pathlib import Path

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.values import Input
from tallygram.inputs.sources import find_sources
from tallygram.text.subword_codecs import is_json
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import Tokenizer

# The largest published ones have some 35 MB. A network's weights are often in the same folder.
_MOST_BYTES = 256 << 20
_WANTED = "give a SentencePiece .model or a tokenizer.json"


def read_tokenizer(given: Input | None, scratch: Path) -> Tokenizer | None:
    return None if given is None else _read(given, scratch, _WANTED)


def read_sentencepiece(given: Input, scratch: Path) -> tuple[str, bytes]:
    """A SentencePiece model's name, which holds the start of its SHA-256, and its content."""
    wanted = "give a SentencePiece .model"
    content = _read(given, scratch, wanted).content
    if is_json(content):
        raise InputError(f"--tokenizer-file {given.pattern} is a tokenizer.json; for BLEU {wanted}")
    return f"spm-{hashlib.sha256(content).hexdigest()[:16]}", content


def _read(given: Input, scratch: Path, wanted: str) -> SubwordTokenizer:
    source, *others = find_sources([given], scratch)
    if others:
        raise InputError(f"--tokenizer-file {given.pattern} names several files; {wanted}")
    with source.open() as file:
        content = file.read(_MOST_BYTES)
    try:
        return SubwordTokenizer.of_file(content)
    except TallygramError:
        raise
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise InputError(
            f"--tokenizer-file {source.name} is no tokenizer, or is damaged "
            f"({type(error).__name__}: {str(error).strip()[:120]}); {wanted}"
        ) from None
