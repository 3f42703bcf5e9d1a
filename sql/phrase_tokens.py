"""Cutting a phrase in SQL, with any tokenizer that `count` takes."""

from typing import Any

from tallygram.sql.engine import literal
from tallygram.text.scripts import INVISIBLE, UNSPACED_SCRIPTS
from tallygram.text.tokenizers import SPACE_MARK, SPECIAL_TOKEN

# The `unicode` tokenizer's token, in DuckDB's syntax.
_UNICODE_TOKEN = (
    rf"{SPECIAL_TOKEN}|(?:[^\P{{L}}{UNSPACED_SCRIPTS}]|[\p{{M}}\p{{N}}]|[\x{{200C}}\x{{200D}}])+"
    r"|[^\s\p{Z}\x{200B}](?:[\p{M}\x{1F3FB}-\x{1F3FF}]|\x{200D}\S)*"
)
# DuckDB's lower() knows nothing of a final sigma, or of the dot that Turkish İ keeps.
_GREEK = r"\x{0386}-\x{03FF}\x{1F00}-\x{1FFF}"
LOWER_CASE = (
    "lower(regexp_replace(replace(phrase, '\u0130', 'i\u0307'), "
    f"'([{_GREEK}])\u03a3($|[^{_GREEK}])', '\\1\u03c2\\2', 'g'))"
)
# DuckDB compiles the pattern for every word of every order, and this one takes far less time.
_ASCII_TOKEN = f"{SPECIAL_TOKEN}|[A-Za-z0-9]+|[!-~]"
_LETTER = rf"[^\P{{L}}{UNSPACED_SCRIPTS}]|\p{{N}}"
_SPEECH_WORD = rf"(?:{_LETTER})(?:{_LETTER}|[\p{{M}}\x{{200C}}\x{{200D}}])*"
# For each tokenizer that normalizes: its token in ASCII, and in any text. A star is a wildcard.
TOKENS = {
    "unicode": (_ASCII_TOKEN, _UNICODE_TOKEN),
    "speech": (
        rf"{SPECIAL_TOKEN}|[A-Za-z0-9]+(?:'[A-Za-z0-9]+)*|\*",
        rf"{SPECIAL_TOKEN}|{_SPEECH_WORD}(?:'{_SPEECH_WORD})*|\p{{L}}\p{{M}}*|\*",
    ),
}
_SPACES = r" \t\n\r\x0B\x0C"
# In DuckDB's syntax. A star is kept, since without it libert* would pass for the word libert.
_TOKEN = {
    "unicode": TOKENS["unicode"][1],
    "speech": TOKENS["speech"][1],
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
        text = LOWER_CASE
    if name in ("unicode", "speech", "words"):
        text = f"nfc_normalize(regexp_replace({text}, {literal(INVISIBLE)}, '', 'g'))"
    if name == "speech":
        text = f"replace({text}, '’', '''')"
    return f"regexp_extract_all({text}, {literal(_TOKEN[name])})"
