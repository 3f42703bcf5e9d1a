"""What the readers of letters, numbers and expressions have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Reading(NamedTuple):
    """What a response states, and where. A hedge or a fragment is stated, but is no answer."""

    answer: str | None
    start: int
    end: int


# Reads a text between two positions, and gives None if nothing of its kind is there.
Reader = Callable[[str, int, int], Reading | None]


@dataclass(frozen=True)
class AnswerKind:
    boxed: Reader  # all that a box holds
    leading: Reader  # what directly follows a cue
    in_sentence: Reader  # the rest of a cue's sentence, which opens with something else
    bold: Reader
    unmarked: Reader
    # Whether what follows "Answer:" only looks like one, as the first of a list or of many steps.
    opens_working: Callable[[str, int, int], bool]


OR = r"(?:or|and/or|oder|ou|o|или|au|或者?|还是|または|か|또는|หรือ|বা|లేదా|या|أو)"
AND = r"(?:and|und|et|y|и|和|と|&)"
# After a value, these make it a bound.
OR_BEYOND = (
    r"(?:or (?:more|less|fewer|greater|higher|lower|larger|smaller|above|below|over|under)"
    r"|and (?:up|above|below|over|under))\b"
)
# Between "or" and the other half of a hedge.
PERHAPS = r"(?:(?:maybe|perhaps|possibly|probably)\s)?"
# Markdown, quotes and LaTeX around an answer.
WRAPPING = r"[\s*_$\"'`“«「【]|\\(?:text(?:bf|rm|it)?|math(?:bf|rm)|mbox)\s?\{|\\[(\[]"
# An adverb that leaves an answer standing, as in "it is most probably B".
ADVERB = (
    r"(?:therefore|thus|then|also|donc|indeed|still|now|just|most|very|almost|maybe|perhaps"
    r"|(?!unlikely|hardly)[a-z]{2,}ly)\b"
)
# After a genus's initial. Any other word may be an option's text, as in "B. mitosis".
SPECIES = (
    r"coli|aureus|elegans|cerevisiae|subtilis|pylori|difficile|melanogaster|thaliana|sapiens"
    r"|erectus|rex|albicans|aeruginosa|pneumoniae|pyogenes|influenzae|falciparum|botulinum"
)
