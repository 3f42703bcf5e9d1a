"""Reading the phrases to find, and cutting them as the corpus is cut."""

from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.corpus.phrase_trie import Pattern
from tallygram.corpus.settings.finding import FindSettings
from tallygram.inputs.lines import read_blocks
from tallygram.inputs.sources import find_sources
from tallygram.text.scripts import WORD_PART
from tallygram.text.tokenizers import CharacterTokenizer, Tokenizer, WhitespaceTokenizer

# Stands for an asterisk that is meant as one. No text file can hold it.
_ESCAPED = "\0"


def read_phrases(settings: FindSettings, tokenizer: Tokenizer, scratch: Path) -> dict[str, Pattern]:
    """By each distinct phrase, its tokens."""
    origins = dict.fromkeys(settings.phrase, "--phrase")
    for source in find_sources([settings.phrases], scratch) if settings.phrases else ():
        for block in read_blocks(source, settings.encoding):
            for line, text in enumerate(block.lines(), block.first_line):
                if text.strip():
                    origins.setdefault(text.strip(), f"{source.name}, line {line}:")
    if not origins:
        raise InputError("the file of --phrases is empty; write a phrase on each line")

    phrases = pl.Series([*origins])
    marked = phrases.str.replace_all(r"\*", _ESCAPED, literal=True)

    def refuse(bad: pl.Series, problem: str) -> None:
        if bad.any():
            phrase = phrases.filter(bad)[0]
            raise InputError(f"{origins[phrase]} {phrase!r} {problem}")

    refuse(phrases.str.contains("</?s>"), "has a sentence marker; leave it out")
    if isinstance(tokenizer, CharacterTokenizer):
        meanings = {"*": None, _ESCAPED: "*"}
        patterns = [[meanings.get(c, c) for c in cut] for cut in tokenizer.cut_each(marked)]
    else:
        part = r"[^\s*]" if isinstance(tokenizer, WhitespaceTokenizer) else WORD_PART
        refuse(
            marked.str.contains(rf"{part}\*|\*{part}"),
            r"has * in a word, but * is a whole token; put spaces around it, or write \* for an "
            "asterisk",
        )
        patterns = _cut_between_wildcards(marked, tokenizer)
    refuse(pl.Series([not any(each) for each in patterns]), "has no word; give one at least")
    return dict(zip(origins, patterns, strict=True))


def _cut_between_wildcards(marked: pl.Series, tokenizer: Tokenizer) -> list[list[str | None]]:
    pieces = marked.str.split("*")
    cut = iter(tokenizer.cut_each(pieces.explode().str.replace_all(_ESCAPED, "*", literal=True)))
    return [
        [token for _ in range(count) for token in (None, *next(cut))][1:]
        for count in pieces.list.len()
    ]
