"""Cutting a phrase in SQL, with any tokenizer that `count` takes."""

from typing import Any

from tallygram.sql.engine import literal
from tallygram.sql.lm.views import _LOWER_CASE, _SPEECH_WORD, _TOKENS
from tallygram.text.scripts import INVISIBLE
from tallygram.text.tokenizers import SPACE_MARK, SPECIAL_TOKEN

_SPACES = r" \t\n\r\x0B\x0C"
# In DuckDB's syntax. A star is kept, since without it libert* would pass for the word libert.
_TOKEN = {
    "unicode": _TOKENS["unicode"][1],
    "speech": _TOKENS["speech"][1],
    "words": rf"{_SPEECH_WORD}|\p{{L}}\p{{M}}*|\*",
    "scikit-learn": r"[\p{L}\p{N}_]{2,}|\*",
    "whitespace": f"[^{_SPACES}]+",
    "char": f"{SPECIAL_TOKEN}|.",
}


def phrase_tokens(settings: dict[str, Any]) -> str:
    """An expression for the list of the tokens of `phrase`."""
    name, text = settings["tokenizer"], "phrase"
    if name == "char":
        text = f"regexp_replace(phrase, '[{_SPACES}]', '{SPACE_MARK}', 'g')"
    elif name != "whitespace" and not settings["keep_case"]:
        text = _LOWER_CASE
    if name in ("unicode", "speech", "words"):
        text = f"nfc_normalize(regexp_replace({text}, {literal(INVISIBLE)}, '', 'g'))"
    if name == "speech":
        text = f"replace({text}, '’', '''')"
    return f"regexp_extract_all({text}, {literal(_TOKEN[name])})"
