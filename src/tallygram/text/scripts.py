"""Regular expressions, in Polars' syntax, for what a word is in any script."""

# Written without spaces between words. U+30FC and U+FF70 are the kana length marks.
UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}\p{Tai_Viet}\p{Javanese}\p{Balinese}\x{30FC}\x{FF70}"
)
_UNSPACED = rf"[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{Nl}}]]"

# One character of such a script, with the vowel and tone marks that sit on it.
UNSPACED_CHARACTER = _UNSPACED + r"\p{M}*"
# Such a character that is not Chinese.
UNSPACED_BUT_HAN = rf"[{_UNSPACED}--[\p{{Han}}\p{{Bopomofo}}]]"
# A letter, mark or digit of any other script.
WORD_PART = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
# What Python's str.split() splits at, and so the tools whose numbers we match.
PYTHON_SPACE = r"[\s\x1C-\x1F]"
# Soft hyphens, direction marks and the like change how a word is shown, not which word it is.
INVISIBLE = r"[\x{AD}\x{61C}\x{200E}\x{200F}\x{202A}-\x{202E}\x{2060}\x{2066}-\x{2069}\x{FEFF}]"
# What lies between spaces or, in a script without them, one character.
COUNTED_WORD = rf"{UNSPACED_CHARACTER}\p{{P}}*|[\S--{_UNSPACED}]+"
