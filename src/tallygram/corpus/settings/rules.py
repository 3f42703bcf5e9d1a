"""The rules of `clean`, which are Gopher's (Rae et al. 2021, appendix A), and its settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from tallygram.command import values
from tallygram.command.options import option
from tallygram.command.values import Input
from tallygram.corpus.languages import language_code
from tallygram.corpus.settings.cleaning import DocumentOutputs
from tallygram.lm.settings.making import inputs_option

# Gopher drops shorter documents, so its other limits were never meant for them.
FULL_LENGTH = 50


@dataclass(frozen=True)
class Rule:
    name: str
    column: str  # of the annotations, which holds each document's value
    bound: Literal["low", "high"]  # whether a document goes below the limit, or above it
    limit: float
    meaning: str
    is_share: bool = True  # whether a limit lies between 0 and 1
    english_only: bool = False
    # Whether good text fails it just by being shorter than FULL_LENGTH, and so is not judged.
    spares_short: bool = False
    # A value that needs no code of its own: a pattern's matches for each word or line.
    matches: tuple[str, Literal["word", "line"]] | None = None


def _most(name: str, limit: float, meaning: str, **details: Any) -> Rule:
    return Rule(name, name, "high", limit, meaning, **details)


def _top(n: int, limit: float) -> Rule:
    meaning = f"share of characters in the commonest {n}-gram"
    return _most(f"top_{n}gram", limit, meaning, spares_short=True)


def _repeated(n: int, limit: float) -> Rule:
    return _most(f"repeated_{n}grams", limit, f"share of characters in repeats of {n}-grams")


def _english(
    name: str, column: str, bound: Literal["low", "high"], limit: float, meaning: str
) -> Rule:
    return Rule(
        name, column, bound, limit, meaning, is_share=False, english_only=True, spares_short=True
    )


_ELLIPSIS, _SPACES = r"(?:\.\.\.|…)", r"[\s\x1F--\n]*"

# A document's reason for going is the first of these that it fails.
RULES = (
    Rule("min_words", "words", "low", FULL_LENGTH, "number of words", is_share=False),
    Rule("max_words", "words", "high", 100_000, "number of words", is_share=False),
    _most("repeated_paragraphs", 0.3, "share of paragraphs that repeat an earlier one"),
    _most("repeated_paragraph_chars", 0.2, "share of characters in repeats of paragraphs"),
    _most("repeated_lines", 0.3, "share of lines that repeat an earlier one"),
    _most("repeated_line_chars", 0.2, "share of characters in repeats of lines"),
    _top(2, 0.2),
    _top(3, 0.18),
    _top(4, 0.16),
    _repeated(5, 0.15),
    _repeated(6, 0.14),
    _repeated(7, 0.13),
    _repeated(8, 0.12),
    _repeated(9, 0.11),
    _repeated(10, 0.1),
    _most("hashes", 0.1, "# signs for each word", is_share=False, matches=("#", "word")),
    _most("ellipses", 0.1, "ellipses for each word", is_share=False, matches=(_ELLIPSIS, "word")),
    _most(
        "bullet_lines",
        0.9,
        "share of lines that start with • or -",
        matches=(f"(?m)^{_SPACES}[•-]", "line"),
    ),
    _most(
        "ellipsis_lines",
        0.3,
        "share of lines that end with an ellipsis",
        matches=(f"(?m){_ELLIPSIS}{_SPACES}$", "line"),
    ),
    Rule("letter_words", "letter_words", "low", 0.8, "share of words that have a letter"),
    _english("min_word_length", "word_length", "low", 3, "mean characters in a word"),
    _english("max_word_length", "word_length", "high", 10, "mean characters in a word"),
    _english("stop_words", "stop_words", "low", 2, "how many of eight common English words occur"),
)
_BY_NAME = {rule.name: rule for rule in RULES}


def _rule_change(given: Any) -> tuple[str, float | None]:
    """A rule's name, and its new limit or None for off."""
    parts = given.split("=", 1) if isinstance(given, str) else given
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise ValueError(f"must be NAME=VALUE or NAME=off, such as min_words=20, not {given!r}")
    name, limit = str(parts[0]).strip().replace("-", "_"), parts[1]
    if name not in _BY_NAME:
        raise ValueError(f"has no rule {name!r}; choose from {', '.join(_BY_NAME)}")
    if limit is None or limit is False or str(limit).strip().lower() == "off":
        return name, None
    parse = values.number("from 0 up, or off", lambda value: value >= 0)
    if _BY_NAME[name].is_share:
        parse = values.number("from 0 to 1, or off", lambda value: 0 <= value <= 1)
    try:
        return name, parse(limit)
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None


def _language_codes(given: Any) -> Any:
    return given if given == () else values.comma_list(language_code)(given)


@dataclass(frozen=True, kw_only=True)
class CleanSettings(DocumentOutputs):
    inputs: tuple[Input, ...] = inputs_option("the documents")
    language: tuple[str, ...] = option(
        "keep only these languages, such as en,de",
        _language_codes,
        (),
        metavar="CODE,CODE,...",
    )
    rule: tuple[tuple[str, float | None], ...] = option(
        "change a rule's limit, as in min_words=20, or turn it off, as in hashes=off",
        _rule_change,
        (),
        metavar="NAME=VALUE",
        repeated=True,
    )

    @property
    def rules_in_force(self) -> list[Rule]:
        """Those that can drop a document, each with this run's limit."""
        changes, rules = dict(self.rule), []
        for rule in RULES:
            limit = changes.get(rule.name, rule.limit)
            if limit is None or (rule.english_only and "en" not in self.language):
                continue
            spares_short = rule.spares_short and rule.name not in changes
            rules.append(replace(rule, limit=limit, spares_short=spares_short))
        return rules

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name, limit in dict(self.rule).items():
            if len({other for named, other in self.rule if named == name}) > 1:
                yield f"{spell('rule')} gives {name} two limits; keep one"
            if limit is not None and _BY_NAME[name].english_only and "en" not in self.language:
                yield f"{spell('rule')} {name} judges only English, so needs {spell('language')} en"
        lows = {rule.column: rule for rule in self.rules_in_force if rule.bound == "low"}
        for rule in self.rules_in_force:
            low = lows.get(rule.column)
            if low and low.limit > rule.limit:
                yield f"{spell('rule')} puts {low.name} above {rule.name}, which no text can meet"
