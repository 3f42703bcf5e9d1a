"""The one rule: a response's answer is what it last states as its answer, read whole."""

import re
from itertools import islice

from tallygram.evaluation.extraction import cues
from tallygram.evaluation.extraction.reading import SPECIES, AnswerKind, Reading

# These keep the time linear for a response that repeats itself until it is cut off.
_MOST_CUES, _MOST_HEADINGS, _LONGEST_STATEMENT = 100, 5, 2000

_SOLUTION_TAG = re.compile(r"\s*<\|begin_of_solution\|>")
_SENTENCE_BREAK = re.compile(r"[.!?]\s|\n")
_LONE_FIRST_LINE = re.compile(r"\s*(\**\$?-?\d[\d,.]*%?\**\.?) *\n\n")
_BRACE = re.compile(r"\\.|[{}]")
_BOX_OPENING = re.compile(r" ?\{| (?P<bare>[^\s$]+)")
_BOX_HEDGE = re.compile(r"\}[\s$\\)]*(?:\\text\{)? ?or[\s$\\(}]*boxed")
_SENTENCE = re.compile(rf"\s*.*?(?:[.!?](?=\s)(?! (?:{SPECIES})\b)|[。\n<]|\Z)")
_HEADING = re.compile(r"#| ?\**(?:\d+[.):]\** +\w|[^\W\d]{3})")
_BOLD = re.compile(r"\*\*(?<![\w)]\*\*)([^\s*][^*\n]{0,200})\*\*(?!:)")
_NUMBERED_HEADING = re.compile(r"\d+[.)] |(?:Step|Case|Part|Schritt|Paso|Étape|Шаг) \d|.*[:：] ?\Z")
_LETTER_BEFORE_OPTIONS = re.compile(r"\s*(\(?[A-Z]\)?\.?) *\n(?=[\s\S]*?\?\s*\n\(?A[.)] )")


def stated_answer(kind: AnswerKind, text: str, cue_ends: list[int]) -> Reading | None:
    """Read a response's answer, leaving out its reasoning and any question that it runs on into."""
    start, end = _without_reasoning(text)
    if start:  # so that no pattern looks back into the reasoning
        text = " " * start + text[start:]
    if letter := _LETTER_BEFORE_OPTIONS.match(text, start, end):
        end = letter.end(1)
    for heading in islice(cues.NEXT_QUESTION.finditer(text, start, end), _MOST_HEADINGS):
        reading = _answer(kind, text, start, heading.start(), cue_ends)
        # Before any answer, "Question:" may only repeat the question that was asked.
        if reading or (heading["certain"] and text[start : heading.start()].strip()):
            return reading
    return _answer(kind, text, start, end, cue_ends)


def _without_reasoning(text: str) -> tuple[int, int]:
    start, end = 0, len(text)
    if cues.BARE_FINAL in text:
        start = text.rfind(cues.BARE_FINAL) + len(cues.BARE_FINAL)
    elif cues.BARE_ANALYSIS.match(text):
        return 0, 0
    for opening, closing in cues.REASONING:
        if opening[0] not in text:
            continue
        if closing in text:
            start = max(start, text.rfind(closing) + len(closing))
        unclosed = text.find(opening, start)
        if unclosed >= 0:
            end = min(end, unclosed)
    if solution := _SOLUTION_TAG.match(text, start):
        start = solution.end()
    turn = cues.END_OF_TURN.search(text, start, end)
    return start, turn.start() if turn else max(start, end)


def _answer(
    kind: AnswerKind, text: str, start: int, end: int, cue_ends: list[int]
) -> Reading | None:
    """Read the stated answer or, if the response takes that back, what replaces it."""
    reading = _stated(kind, text, start, end, cue_ends)
    if not reading:
        return None
    offset = reading.end
    for retraction in islice(cues.RETRACTION.finditer(text[offset:end]), _MOST_HEADINGS):
        after = offset + retraction.end()
        instead = cues.INSTEAD.match(text, after, end)
        replacement = kind.leading(text, instead.end() if instead else after, end)
        if retraction["wrong"]:
            replacement = (instead and replacement) or _without_cue(kind, text, after, end)
            reading = replacement or Reading(None, after, end)
        elif replacement and cues.STATEMENT_END.match(text, replacement.end, end):
            reading = replacement
    return reading


def _stated(
    kind: AnswerKind, text: str, start: int, end: int, cue_ends: list[int]
) -> Reading | None:
    """Read the last marked answer, or else the last bold one, or else an unmarked one."""
    doubtful = supposed = None
    for cue_end in [each for each in cue_ends if start < each <= end][: -_MOST_CUES - 1 : -1]:
        reading, is_sure = _marked(kind, text, start, end, cue_end)
        if reading and (aside := _as_aside(reading, text, start, cue_end)):
            supposed = supposed or aside
            continue
        if reading and is_sure:
            return reading
        if reading and (not doubtful or (reading.answer and not doubtful.answer)):
            doubtful = reading
    if doubtful:
        return doubtful
    reading = _without_cue(kind, text, start, end)
    if supposed and (not reading or reading.start == supposed.start):
        return supposed
    if supposed and supposed.answer and reading:
        # A supposition yields only to what an earlier paragraph states.
        return reading if "\n" in text[reading.start : supposed.start] else supposed
    return reading


def _as_aside(reading: Reading, text: str, start: int, cue_end: int) -> Reading | None:
    """Give what is left of an answer that its sentence only supposes or rejects, if it does."""
    if text.endswith(("\\boxed", "\\fbox", "####", "\nA:"), 0, cue_end):
        return None
    sentence = _SENTENCE_BREAK.split(text[max(cue_end - 200, start) : cue_end])[-1]
    if cues.REJECTION.search(sentence):
        return reading._replace(answer=None)
    is_supposed = " would " in text[cue_end : cue_end + 14] and cues.CONDITION.search(sentence)
    return reading if is_supposed else None


def _without_cue(kind: AnswerKind, text: str, start: int, end: int) -> Reading | None:
    """Read a number that is the whole first paragraph, a bold answer or an unmarked one."""
    first = _LONE_FIRST_LINE.match(text, start, end)
    if first and "\n2." not in text and (reading := kind.unmarked(text, *first.span(1))):
        return reading
    return _bold(kind, text, start, end) or kind.unmarked(text, start, end)


def _marked(
    kind: AnswerKind, text: str, start: int, end: int, cue_end: int
) -> tuple[Reading | None, bool]:
    """Read what a cue marks, and say whether that surely replaces an earlier answer."""
    near = min(end, cue_end + _LONGEST_STATEMENT)
    if text.endswith(("\\boxed", "\\fbox"), 0, cue_end):
        return _boxed(kind, text, cue_end, near)
    if text.endswith("####", 0, cue_end):
        if _HEADING.match(text, cue_end, near):
            return None, False
        return kind.leading(text, cue_end, near), True
    if text.endswith("\nA:", 0, cue_end):
        # With lines after it, this may be the first of a list, or the start of the working.
        is_last = "\n" not in text[cue_end:near].strip() and near - cue_end < 40
        return (kind.leading(text, cue_end, near) if is_last else None), True
    return _after_word(kind, text, start, end, cue_end)


def _boxed(kind: AnswerKind, text: str, start: int, end: int) -> tuple[Reading | None, bool]:
    opening = _BOX_OPENING.match(text, start, end)
    if not opening:
        return None, False
    inside = opening.span("bare") if opening["bare"] else _braced(text, opening.end(), end)
    if not inside:
        return Reading(None, start, end), False
    if not text[slice(*inside)].strip():  # the prompt's "put your answer in \boxed{}"
        return None, False
    if any(hedge.end() == start for hedge in _BOX_HEDGE.finditer(text, max(start - 40, 0), start)):
        return Reading(None, *inside), True
    reading = kind.boxed(text, *inside)
    return (reading, True) if reading else (Reading(None, *inside), False)


def _braced(text: str, start: int, end: int) -> tuple[int, int] | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, end):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return start, brace.start()
    return None


def _after_word(
    kind: AnswerKind, text: str, start: int, end: int, cue_end: int
) -> tuple[Reading | None, bool]:
    # The English cue words all have six letters.
    word_start = max(cue_end - 6, start)
    before = max(word_start - 50, start)
    if text.find(" is ", before, word_start) >= 0:
        ahead = cues.IS_THE_ANSWER.search(text, before, word_start)
        if ahead and not text.startswith((" to ", " for "), cue_end):
            return kind.in_sentence(text, before, ahead.end("answer")), True
    near = min(end, cue_end + _LONGEST_STATEMENT)
    link = cues.LINK.match(text, cue_end, near)
    if not link or cues.INCORRECT.search(text, before, word_start):
        return None, False
    is_correct = bool(cues.CORRECT.search(text, before, word_start))
    if text[word_start:cue_end].lower() in ("option", "choice") and not is_correct:
        return None, False
    after = link.end()
    if text.endswith("</answer", 0, cue_end):
        return None, False
    if link["label"] and not is_correct and kind.opens_working(text, after, near):
        return _working(kind, text, after, end)
    sentence = _SENTENCE.match(text, after, near)
    sentence_end = sentence.end() if sentence else near
    is_announced = link["label"] and cues.WORKING_ON.search(text, before, word_start)
    if is_announced and text[sentence_end:near].strip():
        result, _ = _working(kind, text, after, end)
        if result.answer:
            return result, False
    if reading := kind.leading(text, after, near):
        return reading, not is_announced
    if cues.DENIAL.match(text, after, near):
        return Reading(None, after, sentence_end), True
    if link["label"] and not is_correct and text[sentence_end:near].strip():
        return _working(kind, text, after, end)
    if reading := _bold(kind, text, after, sentence_end) or kind.in_sentence(
        text, after, sentence_end
    ):
        is_label = bool(link["label"]) or link[0].endswith(":")
        return reading, is_correct or (is_label and "\n" in text[before:cue_end][-12:])
    if link["label"] or link[0].endswith(":"):
        return _working(kind, text, after, end)
    if text.find("=", sentence_end, end) >= 0:  # "The answer is their sum", and then the sum
        return None, False
    return Reading(None, after, sentence_end), False


def _working(kind: AnswerKind, text: str, start: int, end: int) -> tuple[Reading, bool]:
    """Read what follows a label such as "Answer:" that opens a whole solution."""
    reading = _bold(kind, text, start, end) or kind.unmarked(text, start, end)
    return reading or Reading(None, start, end), False


def _bold(kind: AnswerKind, text: str, start: int, end: int) -> Reading | None:
    """Read the last bold answer that is no heading, and that no more working follows."""
    if text.find("**", start, end) < 0:
        return None
    for bold in list(_BOLD.finditer(text, start, end))[: -_MOST_CUES - 1 : -1]:
        working = text.find("=", bold.end(), end)
        if working >= 0:
            afterword = cues.AFTERWORD.search(text, bold.end(), end)
            if not afterword or afterword.start() > working:
                return None
        if not _NUMBERED_HEADING.match(bold[1]) and (reading := kind.bold(text, *bold.span(1))):
            return reading
    return None
