"""Reading the letter of an option."""

import re

from tallygram.evaluation.extraction.reading import (
    ADVERB,
    AND,
    OR,
    PERHAPS,
    SPECIES,
    WRAPPING,
    AnswerKind,
    Reading,
)

_OPTION = r"(?i:option|choice|letter|opción|opção|opzione|вариант|选项|選択肢)"
_OPENING = rf"(?:{WRAPPING}|[(\[{{（<:]|(?i:the |la |l'|die )?{_OPTION})*+"
_CLOSING = r"[)\]}）】*_$\"'`]*+"
_ENDS = rf"(?![A-Za-zÀ-ɏ0-9]|['’-][A-Za-z]|\.[A-Za-z]\.| ?[=+^]|\. ?(?:{SPECIES})\b)"
# Not the pronoun or the article, as in "I think" and "A good look".
_NO_WORD = r"(?![AI] (?!(?:because|since|as|but|given|which|is|or|and|with|for|in)\b)[a-z])"
_LETTER = rf"(?:{_NO_WORD}[A-ZＡ-Ｚ]{_ENDS}|[a-z](?=[)\]}}*]|[.,]?(?:\n|\Z)|[.,] | or [a-z]\b))"
_LEADING = re.compile(rf"{_OPENING}({_LETTER})")
# A letter that only opens a name, whose option follows: "T cells, which is option B".
_NAME_AND_OPTION = re.compile(
    r"[A-Z]\.? (?!(?:because|since|as|and|or|not|but|is|The)\b)(?:(?!not )[\w.-]+ ){0,2}[\w-]+[*_]*"
    r"(?:,? (?:which is|which corresponds to|that is|i\.e\.),? |, (?=[Oo]ption)| \((?=[Oo]ption))"
    rf"{_OPENING}([A-Z]){_CLOSING}(?:\.\s|\.?\s*\Z|\n)"
)
_JOINT = rf"{_CLOSING} ?(?:,? ?(?:{OR}|{AND})|[,/、]|(?<=\))[-–]|through) ?\(?{PERHAPS}"
_HEDGE = re.compile(
    rf"{_JOINT}{_OPENING}{_LETTER}(?!{_CLOSING} (?:is|are|was|would|does|has)\b)"
    # The first option may be restated with its text.
    rf"|[^.\n(]{{0,80}} or {PERHAPS}\**(?:\([A-Z]\)|[A-Z]\) )"
)
_HEDGE_BEFORE = re.compile(rf"(?<![A-Za-z])[A-Z](?![a-z]){_JOINT}{_OPENING}\Z")
_DENIED_BEFORE = re.compile(
    rf"(?:\bnot|n't|\bnor|\bthan|\bout|\beliminate)(?: be)? {_OPENING}\Z"
    r"|\b(?:[Nn]one|[Nn]either) of (?:(?!but|except|so )[^.,;:\n])*\Z"
)
_DENIED_AFTER = re.compile(
    rf"{_CLOSING} (?:is|are|was) (?:not|wrong|incorrect|false|an? (?:distractor|trap))"
    r"|\)? (?:isn't|cannot)"
)
_MENTION = re.compile(
    # The first letters of all the forms, which spare the search most places.
    r"(?=[(（OoCc选ibpswSTH:\n])(?:"
    r"[(（](?<![A-Za-z0-9]\()([A-Z])[)）]"
    rf"|(?:[Oo]ption|[Cc]hoice|选[项择]?[是为：:]?) ?\(?([A-Z]){_ENDS}"
    r"|(?:is|be):\s+\**([A-Z])[.)] (?=[^\n]*\s*\Z)"
    r"|(?:is|be|choose|pick|select|with|it's|So|Thus|Therefore|Hence|:),? "
    r"\**([A-Z])(?:\**\.?\s*\Z|\) |\. (?=[^\n]*\s*\Z))"
    r"|\n[ *]*([A-Z])[.)*]*\s*\Z)"
)
_CAPITAL = re.compile(rf"(?<![\w°])(?<![Vv]itamin ){_NO_WORD}([A-Z])(?=[).,*]| or |\s*\Z){_ENDS}")
_ADVERBS = rf"(?:\s*(?i:{ADVERB}),? ){{0,3}}"
_ALONE = re.compile(
    rf"(?:A: )?{_ADVERBS}{_OPENING}([A-Za-zＡ-Ｚ])(?:{_CLOSING}[\s.:。\\]?){{0,6}}\s*\Z"
)
_WITH_TEXT = re.compile(
    rf"{_ADVERBS}[\s*]*+\(?([A-Z])(?:[).]\**\s(?!(?:is|and|or|are|says)\b)|\** *\n"
    # Not the subject of a sentence, as in "B, however, is wrong", nor a difference.
    r"|(?<!I)\**(?:,| [-–—]) (?![^.\n]*(?:, (?:is|was|does|has)\b|=|\b(?:wrong|incorrect)\b))"
    # "A:" may also be short for "Answer:".
    r"|: (?!I\b|It\b|The\b|Let|Sorry|\()(?=.{0,60}\s*\Z))"
)
_ITEM_MARK = r"(?:[).:,]| [-–—])"
_LIST = re.compile(
    rf"[\s*-]*+\(?A{_ITEM_MARK}.*(?:\n(?:[ \t-].*)?)*?\n[ *-]*\(?B{_ITEM_MARK}|\s*\(A\).*\(B\)"
)
_LIST_ITEM = re.compile(r"(?:\n|\A)[ *-]*(?:Option )?\(?\Z")
_IS_CORRECT = re.compile(rf"(?<!\w)([A-Z]){_CLOSING} is (?:correct\b|right(?=[.,;!]|\s*\Z))")
_SENTENCE_END = re.compile(r"[.!?。]\s|\n")
_IS_BOLD_OPTION = re.compile(rf"{_OPENING}[A-Z](?:[).:]|\Z)")


def _reading(text: str, position: int, start: int, end: int) -> Reading:
    """Read the letter at a position, unless it is half of a hedge."""
    before = max(position - 30, start)
    if _HEDGE.match(text, position + 1, end) or _HEDGE_BEFORE.search(text, before, position):
        return Reading(None, position, position + 1)
    letter = text[position].upper()
    if letter > "Z":  # full width
        letter = chr(ord(letter) - ord("Ａ") + ord("A"))
    return Reading(letter, position, position + 1)


def _leading(text: str, start: int, end: int) -> Reading | None:
    found = _LEADING.match(text, start, end)
    if not found:
        return None
    found = _NAME_AND_OPTION.match(text, found.start(1), end) or found
    return _reading(text, found.start(1), start, end)


def _positions(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[int]:
    """Find the letters that a pattern captures, but not those that the text rules out."""
    positions = (found.start(found.lastindex or 0) for found in pattern.finditer(text, start, end))
    return [
        position
        for position in positions
        if not _DENIED_BEFORE.search(text, max(position - 40, start), position)
        and not _DENIED_AFTER.match(text, position + 1, end)
    ]


def _only(text: str, positions: list[int], start: int, end: int) -> Reading | None:
    """Read the one letter that stands at all the positions. Several are a hedge."""
    if not positions:
        return None
    if len({text[position] for position in positions}) > 1:
        return Reading(None, positions[0], positions[-1] + 1)
    return _reading(text, positions[-1], start, end)


def _in_sentence(text: str, start: int, end: int) -> Reading | None:
    positions = _positions(_MENTION, text, start, end) or _positions(_CAPITAL, text, start, end)
    # Before "is the answer", the sentence may have gone through other options.
    if text.startswith((" is ", "* is ", "** is "), end):
        positions = _positions(_CAPITAL, text, start, end)[-1:]
    return _only(text, positions, start, end)


def _boxed(text: str, start: int, end: int) -> Reading | None:
    """Read a box's letter, or the option that the rest of its sentence says the box is."""
    if reading := _leading(text, start, end):
        return reading
    stop = _SENTENCE_END.search(text, end, end + 100)
    limit = stop.end() if stop else min(end + 100, len(text))
    return _only(text, _positions(_MENTION, text, end, limit), end, limit)


def _bold(text: str, start: int, end: int) -> Reading | None:
    if text.endswith("itamin **", 0, start):
        return None
    is_item = _LIST_ITEM.search(text, max(start - 12, 0), start)
    # A bold option that opens a line is a heading, if the text goes through the options.
    if is_item and len(set(re.findall(r"\*\*(?:Option )?\(?([A-Z])[).:*]", text))) > 1:
        return None
    return _leading(text, start, end) if _IS_BOLD_OPTION.match(text, start, end) else None


def _opens_list(text: str, start: int, end: int) -> bool:
    """Say whether options A and B follow each other. A lone letter on its line is no option."""
    first_line = text[start : start + 200].strip().partition("\n")[0]
    return len(first_line) > 4 and bool(_LIST.match(text, start, min(end, start + 1000)))


def _unmarked(text: str, start: int, end: int) -> Reading | None:
    opening = _ALONE.match(text, start, end) or _WITH_TEXT.match(text, start, end)
    if opening and not _opens_list(text, start, end):
        return _reading(text, opening.start(1), start, end)
    has_verdict = " is correct" in text or " is right" in text
    verdicts = _positions(_IS_CORRECT, text, start, end) if has_verdict else []
    if verdicts:
        return _only(text, verdicts, start, end)
    return _conclusion(text, start, end)


def _conclusion(text: str, start: int, end: int) -> Reading | None:
    """Read the letter that the last sentence names, or the only one that the ending names."""
    positions = _positions(_MENTION, text, max(start, end - 400), end)
    if not positions:
        return None
    last = positions[-1]
    if _ALONE.match(text, text.rfind("\n", start, last) + 1, end):
        return _reading(text, last, last, end)
    is_announced = text[start:last].rstrip("\n *").endswith(("is:", "be:"))
    is_item = not is_announced and _LIST_ITEM.search(text, max(last - 14, start), last)
    if not is_item and not _SENTENCE_END.search(text[last + 2 : end].rstrip()):
        positions = [each for each in positions if not _SENTENCE_END.search(text, each, last)]
    reading = _only(text, positions, start, end)
    return reading if reading and reading.answer else None


LETTERS = AnswerKind(_boxed, _leading, _in_sentence, _bold, _unmarked, _opens_list)
