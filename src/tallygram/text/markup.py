"""Finding and removing a model's marks, tags, character entities and subword marks."""

import html
import re
from html.entities import html5

import polars as pl

# An attribute needs its value, so that "a<b and c>d" is no tag.
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+)"""
# Nor is "<yh >nA", which is two words in Buckwalter's spelling of Arabic.
_ATTRIBUTES = rf"(?:(?:{_ATTRIBUTE})+\s*/?|\s*/)?>"
_BLOCK_TAG = rf"(?i)</?(?:t|s|n|p|br|div|li|tr|h[1-6]){_ATTRIBUTES}"
_INLINE_TAG = rf"(?i)</?(?:a|b|i|u|em|strong|span|sub|sup|code|mark){_ATTRIBUTES}"
_OTHER_TAG = rf"</?[A-Za-z][\w:-]*{_ATTRIBUTES}|<!--(?s:.*?)-->"
_COLOUR_CODE = r"\x1B\[[0-9;]*m"
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z0-9]+;)")

# A model's special tokens that mean nothing else, wherever they stand.
_SPECIAL_TOKEN = (
    r"<\|[\w.-]+\|>|<｜[\w▁]+｜>|\[(?:CLS|SEP|PAD|BOS|EOS)\]|<extra_id_[0-9]+>"
    r"|<(?:pad|PAD|bos|BOS|eos|EOS|sos|SOS|sos/eos|(?:start|end)_of_turn)>"
)
# Elsewhere than at a text's or a sentence's ends, <s> and <t> may be HTML, code or Buckwalter.
_OPENING = r"^(?:\s*(?:</[st]>|<[st]>(?:\s|$)))*(?:\s*<[st]>(\P{Ll}|(?s:.*</[st]>\s*$)))?"
_CLOSING = r"(?:</[st]>\s*)+$"
_BETWEEN_SENTENCES = r"\s*</[st]>\s*<[st]>\s*|([.!?]) ?<[nq]> ?"

# What only markup looks like. In Buckwalter's spelling < and > are letters, so <b> is too little.
MARKUP = (
    r"</[A-Za-z][\w:-]*>|<[A-Za-z][\w:-]* ?/>|<br>|^<s>|<[a-z]\w* [\w-]+=[\x22']"
    r"|(?:^|\s)<(?:[a-tv-z][a-z_]{2,}|[A-TV-Z][A-Z_]{2,})>(?:\s|$)"
    r"|&(?:amp|quot|apos|lt|gt|nbsp|#[0-9]+|#x[0-9a-fA-F]+);|[^\s@]@@ |▁|\w ##\w"
    rf"|{_COLOUR_CODE}"
)
# Each match of MARKUP holds one of these, which are far quicker to look for.
MARKUP_CLUES = ("<", "&", "@@", "▁", "##", "\x1b")


def without_model_marks(texts: pl.Series) -> pl.Series:
    """Remove the tokens that a model writes around its text. One between sentences ends a line."""
    places = texts.str.contains(r"<(?:/?[st]>|[nq]>)|" + _SPECIAL_TOKEN).arg_true()
    if places.is_empty():
        return texts
    marked = texts.gather(places)
    bare = (
        marked.str.replace_all(rf"(?: *(?:{_SPECIAL_TOKEN}))+ *", " ")
        .str.replace_all(_BETWEEN_SENTENCES, "${1}\n")
        .str.replace(_OPENING, "${1}")
        .str.replace(_CLOSING, "")
    )
    return texts.clone().scatter(places, bare.str.strip_chars().zip_with(bare != marked, marked))


def strip_markup(texts: pl.Series) -> pl.Series:
    """Remove all markup, and make each sentence or block a line. `<unk>` stays, as a word."""
    text = pl.first()
    untagged = (
        text.str.replace_all(r"(?m)@@(?: |$)| ##\b", "")
        .str.replace_all(_BLOCK_TAG, "\n")
        .str.replace_all(f"{_COLOUR_CODE}|{_INLINE_TAG}", "")
        # As entities, its brackets pass the next step and are decoded with the others.
        .str.replace_all(r"(?i)<(unk)>", "&lt;${1}&gt;")
        .str.replace_all(_OTHER_TAG, " ")
    )
    # Where ▁ begins the words, a space only separates the pieces of one.
    joined = pl.when(text.str.contains(r"(?:^|\s)▁")).then(text.str.replace_all(" ", ""))
    spaced = joined.otherwise(text).str.replace_all("▁", " ")
    texts = without_model_marks(texts).to_frame().select(untagged).select(spaced).to_series()
    places = texts.str.contains(_ENTITY.pattern).arg_true()
    if len(places):
        texts = texts.scatter(places, [_ENTITY.sub(_decoded, each) for each in texts[places]])
    return texts.str.replace_all(r"\s*\n\s*", "\n").str.replace_all("  +", " ").str.strip_chars()


def _decoded(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]) if entity[1][0] == "#" else html5.get(entity[1], entity[0])
