"""Other tools' model files: naming them, and saying how each becomes a model of ours."""

import re
from pathlib import Path

from tallygram.command.errors import InputError
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.sources import Source

_COMPILE = "`compile-lm --text=yes MODEL out.arpa`"
# By the first line. IRSTLM's text forms go on as ARPA does, but their numbers mean other things.
_FORMS = {
    r"iARPA\s*$": f"in IRSTLM's intermediate form, iARPA; convert it with {_COMPILE}",
    r"blmtI?( +\d+)+\s*$": f"an IRSTLM binary model; convert it with {_COMPILE}",
    r"(qARPA|QblmtI?)( +\d+)*\s*$": (
        f"a quantized IRSTLM model; convert the model from before quantize-lm with {_COMPILE}"
    ),
    r"mmap lm http://kheafield\.com/code": (
        "a KenLM binary model, which `score` and `filter` take as kenlm:FILE; for anything else, "
        "find the ARPA file that build_binary read"
    ),
    "SRILM_BINARY_NGRAM": (
        "an SRILM binary model; convert it with `ngram -order N -lm MODEL -write-lm out.arpa`"
    ),
}


def refuse_unreadable_form(name: str, line: str) -> None:
    for pattern, advice in _FORMS.items():
        if re.match(pattern, line):
            raise InputError(f"{name} is {advice}, and give that to `tallygram import`")


def checked_head(source: Source) -> str:
    """The start of a file, unless that shows a model which cannot be imported."""
    with open_bytes(source) as stream:
        head = stream.read(1 << 16).decode("utf-8-sig", "replace")
    refuse_unreadable_form(source.name, head.lstrip().partition("\n")[0])
    return head


def refuse_model_file(source: Source) -> None:
    if re.search(r"(?m)^\s?\\data\\\s+ngram\s+1\s*=", checked_head(source)):
        raise InputError(
            f"{source.name} is an ARPA file; make a model folder of it with "
            f"`tallygram import {source.name} -o MODEL`, and give that; `score` and `filter` also "
            f"take kenlm:{source.name}"
        )


def refuse_file_as_model(path: Path) -> None:
    if path.is_file():
        refuse_model_file(Source(path, str(path)))
        raise InputError(
            f"{path} is not a tallygram model: it is a file; give a folder that `tallygram train` "
            "wrote, or that `tallygram import` made of an ARPA file"
        )
