"""The words and signs with which a response marks its answer, or goes on to another question."""

import re

import polars as pl

from tallygram.evaluation.extraction.reading import ADVERB

# Each language's word for "answer", and the words that link it to the answer.
_ANSWER_IS = {
    "answer|option|choice": r"is|was|are|(?:would|should|must|will|seems to|appears to) be",
    "antwort|antwoord": "ist|lautet|is",
    "respuesta|resposta|risposta": "es|sería|é|è",
    "réponse": "est",
    "ответ|відповідь": "это|равен|будет",
    "odpowiedź": "(?<=ź )to|brzmi",
    "jawaban|jawabannya": "adalah",
    "cevap|yanıt": "(?<=cevap |yanıt )(?=[(*]*(?-i:[A-Z])\\b)",
    "jibu": "ni",
    "đáp án": "là",
    "答案|答え|正解|回答|答": "(?:应该|應該|应|就)?[是为為]|选|は",
    "정답|답": "은",
    "คำตอบ": "คือ",
    "উত্তর": "(?:টি )?(?:হলো|হল|হচ্ছে|হবে)",
    "उत्तर": "है|(?<=उत्तर )(?=\\S+ है)",
    "సమాధానం|జవాబు": "(?= ?\\d)",
    "الإجابة|الجواب": "هي|هو",
}
_WORDS = "|".join(_ANSWER_IS)
_LINKS = "|".join(_ANSWER_IS.values())
_QUALIFIER = (
    # Not "the answer from the previous step", which is part of the working.
    r"(?: (?:to|for|among|from|of|auf|a la|à la|на) (?![^.:\n]{0,20}\b(?:step|part)\b)"
    r"[^.:\n]{1,60}?(?= (?:is|would|ist|lautet|es|est)\b)"
    r"| (?:choice|option|letter|here|then|final|finale|correcta|correta|corretta|correcte|sahihi"
    r"|la mwisho|đúng|yang benar|yang tepat|\([a-z ]{4,30}\))"
    r"|选项|ที่ถูกต้อง|สุดท้าย| الصحيحة)?"
)
_ADVERBS = rf"(?:,? (?-i:{ADVERB}),?){{0,3}}"
# What follows the word for "answer", if it is a cue.
LINK = re.compile(
    rf"{_QUALIFIER}[*_\"']{{0,3}}(?:{_ADVERBS} ?(?:{_LINKS})(?!(?<=[a-z])[a-z])"
    rf"{_ADVERBS}[*_]{{0,3}}(?: ?[:：])?"
    rf"| ?(?P<label>[:：=>])(?:\**{_ADVERBS}(?= ))?| [-–—](?= )|(?<=\*\*)(?=\n))",
    re.IGNORECASE,
)
# "Option" and "choice" are cues only after these, as is "answer" after the answer itself.
CORRECT = re.compile(r"\b(?:correct|right|best|final|likely|appropriate) \Z", re.IGNORECASE)
INCORRECT = re.compile(r"\b(?:incorrect|wrong|if the|whether the) \Z", re.IGNORECASE)
# These two are sought in the sentence before a cue.
CONDITION = re.compile(r"\b(?:if|otherwise|unless|suppose|had (?:the|it|we|s?he|they))\b", re.I)
REJECTION = re.compile(
    r"\b(?:(?:common|a) (?:mistake|error) (?:is|would)|misconception|tempt(?:ing|ed)|I thought"
    r"|(?:mistakenly|wrongly|incorrectly|might|may|many|some|often) (?:\w+ )?"
    r"(?:think|say|assume|believe|conclude))\b(?!.*\b(?:but|so|however|correct)\b)",
    re.IGNORECASE,
)
_SECOND_THOUGHT = (
    r"\b(?:wait|actually|oops|sorry|hold on|on second thought)\b[\s,.!:—–-]*(?:no\b\W*)?"
)
_IS_WRONG = (
    r"(?:(?:that|this|it|my answer)(?:['’]s| is| was) (?:wrong|incorrect|not (?:right|correct)"
    r"|a mistake)|(?:that|this) (?:isn['’]t|can['’]t be|cannot be) (?:right|correct)"
    r"|I (?:was wrong|made an? (?:mistake|error)|miscalculated|misread))\b"
)
_INSTEAD = r"(?:(?:it|that|this) (?:should|must) be|it(?:['’]s| is)|I meant?)(?: actually)?:? "
# What takes an answer back, or may do so. A bare "No" does only directly after the answer.
RETRACTION = re.compile(
    rf"(?:{_SECOND_THOUGHT}|\A\W*no\b\W*)(?:(?P<wrong>{_IS_WRONG})|(?={_INSTEAD}))"
    r"|(?-i:\bCorrection)\**:\**",
    re.IGNORECASE,
)
INSTEAD = re.compile(rf"\W*{_INSTEAD}", re.IGNORECASE)
# Not "actually, it is 3 more than before", which is a remark.
STATEMENT_END = re.compile(r"(?: [^\W\d]+)?[)*$%]*(?:[.!\n]|\s*\Z|,? (?:not|because|since)\b)")
# Before "answer:", these announce working, and no answer.
WORKING_ON = re.compile(
    r"\b(?:check|verify|confirm|test|review|find|calculate|compute|determine|work out)(?:ing)? "
    r"(?:the|my|our|this|that) \Z",
    re.IGNORECASE,
)
# A last paragraph that only explains or checks an answer.
AFTERWORD = re.compile(
    r"\n[\n #*]{0,8}(?:Explanation|Reasoning|Check|Verification|Note|(?:Here's w|W)hy)\**:"
    r"[\s*]*+(?!.{0,2000}?(?:\n\n\S|Step \d))",
    re.DOTALL,
)
IS_THE_ANSWER = re.compile(
    r"(?P<answer>\(?\b[A-Z]\)?|(?<!\S)[-$]*\d[\d,./]*)\** is (?:the|our|my) "
    r"(?:(?:correct|right|best|final) )?\Z"
)
# "The answer is none of them" takes back an earlier answer, as "the answer is clear" does not.
DENIAL = re.compile(
    r"[\s*]*(?:none|neither|unknown|undefined|impossible|no solution|cannot)\b", re.I
)
NEXT_QUESTION = re.compile(
    r"\n[ \t]*(?:(?P<certain>Q|Human|User)|Question|Problem|Frage|Pregunta|Задача|Вопрос|Swali"
    r"|问题|問題|โจทย์|คำถาม|প্রশ্ন|ప్రశ్న)(?: \d+)? ?[:：]"
    r"|\n\[Question\]|\nThe following are multiple choice"
)
END_OF_TURN = re.compile(r"<(?:\|(?:endoftext|im_end|eot_id|end_of_solution|return)\||/s)>")
# What opens a model's reasoning, and what closes it.
REASONING = (
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
)
# gpt-oss's channels, where they were decoded without their special tokens.
BARE_ANALYSIS, BARE_FINAL = re.compile(r"\s*analysis[A-Z]"), "assistantfinal"

_UP_TO_A_CUE = rf"(?s).*?(?:(?i:{_WORDS})|\\boxed|\\fbox|####|\nA:)"


def cue_ends(texts: pl.Series) -> list[list[int] | None]:
    """Find where each possible cue ends, so that Python need read only what is near one."""
    pieces = texts.str.extract_all(_UP_TO_A_CUE)
    return pieces.list.eval(pl.element().str.len_chars().cum_sum()).to_list()
