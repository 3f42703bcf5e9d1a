"""Reading the file that --tokenizer-file names."""

from pathlib import Path

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.values import Input
from tallygram.inputs.sources import find_sources
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import Tokenizer

# The largest published ones have some 35 MB. A network's weights are often in the same folder.
_MOST_BYTES = 256 << 20
_WANTED = "give a SentencePiece .model or a tokenizer.json"


def read_tokenizer(given: Input | None, scratch: Path) -> Tokenizer | None:
    if given is None:
        return None
    source, *others = find_sources([given], scratch)
    if others:
        raise InputError(f"--tokenizer-file {given.pattern} names several files; {_WANTED}")
    with source.open() as file:
        content = file.read(_MOST_BYTES)
    try:
        return SubwordTokenizer.of_file(content)
    except TallygramError:
        raise
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise InputError(
            f"--tokenizer-file {source.name} is no tokenizer, or is damaged "
            f"({type(error).__name__}: {str(error).strip()[:120]}); {_WANTED}"
        ) from None
