"""Signs, in all the texts of an evaluation, that its figures would mislead. Each one stops it."""

from collections.abc import Sequence

from tallygram.command.errors import InputError
from tallygram.evaluation.metrics.bleu_tokenizers import bleu_tokens
from tallygram.evaluation.settings.text import (
    CASED_METRICS,
    FOLDED_METRICS,
    SPACED_METRICS,
    TOKENIZED_METRICS,
    TextSettings,
)
from tallygram.evaluation.sides.side_texts import SideTexts
from tallygram.evaluation.sides.text_readings import bleu_tokenizer_for
from tallygram.inputs.formats.transcripts import Transcripts, TrnText
from tallygram.text.markup import MARKUP, MARKUP_CLUES

# In fewer of a side's texts, markup is part of what people wrote, or a system's own mistake.
_MARKUP_SHARE = 0.1
_REFERENCE_SEPARATORS = {"\t": "tab", "|||": "'|||'"}
_ALTERNATION = r"\{[^{};=]*/[^{};=]*\}|\(%\w+\)|IGNORE_TIME_SEGMENT_IN_SCORING"
_OPTIONAL_WORD = r"(?:^|\s)\([\w'-]+\)(?:\s|$)"
_SENTENCE_PUNCTUATION = r"\w[.,?!;:](?:\s|$)|[。，？！،؟।]"
_JSON_STRING = r'^\s*"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"\s*$'
# What the later bytes of a UTF-8 character become, when read as Latin-1 or Windows-1252.
_LATER_BYTE = r"[\x80-\xBF€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\uFFFD]"
# One such pair is too little where real words have it, as „groß“ and AMANHÃ… do.
_MOJIBAKE = (
    rf"(?:^|\P{{Lu}})[ÂÃ]{_LATER_BYTE}|[Â-Å]{_LATER_BYTE}\p{{Ll}}|â[€\x80]|ðŸ"
    rf"|(?:[Â-ß]{_LATER_BYTE}|[à-ï]{_LATER_BYTE}{{2}}){{2}}"
)


def refuse_misread_texts(
    settings: TextSettings, gold: SideTexts, systems: Sequence[SideTexts]
) -> None:
    """Check the sides under the settings that the user gave, before any is inferred."""
    for side in (gold, *systems):
        _blank_side(settings, side)
    if not settings.keep_garbled:
        for system in systems:
            for side, other in ((gold, system), (system, gold)):
                _json_strings(settings, side, other)
                _mojibake(side, other)
    _alternations(settings, gold)
    _not_english(settings, gold)
    for side in (gold, *systems):
        _markup(settings, side)
    _references_on_one_line(settings, gold, systems)
    _references_without_words(settings, gold)
    _too_short_for_bleu(settings, gold)
    for system in systems:
        _only_references_segmented(settings, gold, system)


def refuse_unscorable_texts(
    settings: TextSettings, gold: SideTexts, systems: Sequence[SideTexts]
) -> None:
    """Check for differences of convention that the inferred settings do not fold."""
    for system in systems:
        _capitals_on_one_side(settings, gold, system)
        _formatted_transcripts(settings, gold, system)


def _blank_side(settings: TextSettings, side: SideTexts) -> None:
    # With --extract, a blank prediction is one without an answer, which has its own check.
    extracted = settings.extract and side.read.side.role == "pred"
    if settings.allow_blank or extracted or side.has(r"\S"):
        return
    # Null predictions are for --missing to judge.
    if any(len(texts) for texts in side.batches()):
        raise InputError(
            f"{side.shown} is blank in every row; check {side.read.side.to_check}, "
            "or pass --allow-blank to score empty texts"
        )


def _json_strings(settings: TextSettings, side: SideTexts, other: SideTexts) -> None:
    # The first text that is neither blank nor such a string settles it.
    if not side.filled or not side.all_match(rf"{_JSON_STRING}|^\s*$"):
        return
    # Quotes without escapes matter only on one side alone, to a metric that counts them.
    counts_quotes = settings.uses([*CASED_METRICS, "ter"]) or (
        settings.uses(FOLDED_METRICS) and not settings.ignores("punctuation")
    )
    if side.has(r"\\") or (counts_quotes and not other.has(_JSON_STRING)):
        raise InputError(
            f"every text of {side.shown} is a JSON string, with its quotes and escapes; write the "
            "texts themselves, as `jq -r .` or json.loads gives them, or pass --keep-garbled to "
            "score them as they are"
        )


def _mojibake(side: SideTexts, other: SideTexts) -> None:
    # Every match has such a pair, which is several times as quick to look for.
    suspects = side.surveyed(lambda survey: survey.with_accent_pairs)
    garbled = sum(int(texts.str.contains(_MOJIBAKE).sum()) for texts in suspects)
    # A wrong encoding spoils most texts beyond ASCII. Fewer belong to the data, as in NQ-open.
    if 2 * garbled > side.beyond_ascii and 2 * other.count(_MOJIBAKE) < garbled:
        raise InputError(
            f"{side.shown} has characters such as {side.example(_MOJIBAKE)!r} in {garbled:,} "
            "texts, as when UTF-8 is read as Windows-1252 or Latin-1; read it as UTF-8 here and in "
            "the program that wrote it, or pass --keep-garbled to score it as it is"
        )


def _alternations(settings: TextSettings, gold: SideTexts) -> None:
    table = gold.read.side.table
    is_speech = isinstance(table, Transcripts) or settings.uses(["wer", "cer"])
    if settings.keep_markup or not is_speech:
        return
    found = gold.example(_ALTERNATION, ["{", "(%", "IGNORE_TIME"])
    if isinstance(table, TrnText):
        found = found or gold.example(_OPTIONAL_WORD)
    if found:
        raise InputError(
            f"{gold.shown} has sclite's notation for alternative or optional words, such as "
            f"{found.strip()[:60]!r}, which is not read; write each wording as a reference "
            "of its own and repeat --gold, or pass --keep-markup to score it as text"
        )


def _not_english(settings: TextSettings, gold: SideTexts) -> None:
    if "english" in settings.folds and 2 * gold.count(r"[\p{L}--\p{Latin}]{2}") > gold.filled:
        raise InputError(
            f"most texts of {gold.shown} are not in the Latin script, and --fold english would "
            "break their words; pass --fold case,punctuation"
        )


def _markup(settings: TextSettings, side: SideTexts) -> None:
    if settings.strip_markup or settings.keep_markup:
        return
    marked = side.count(MARKUP, MARKUP_CLUES)
    if marked and marked >= _MARKUP_SHARE * side.filled:
        raise InputError(
            f"{side.shown} holds markup, such as {side.example(MARKUP, MARKUP_CLUES)!r}, in "
            f"{marked:,} of {side.filled:,} texts; pass --strip-markup to remove it, or "
            "--keep-markup to score it as text"
        )


def _references_on_one_line(
    settings: TextSettings, gold: SideTexts, systems: Sequence[SideTexts]
) -> None:
    if settings.reference_separator:
        return
    for separator, spelled in _REFERENCE_SEPARATORS.items():
        # Code is indented with tabs, so only one that follows text on its line counts.
        pattern = rf"\S *[{separator[0]}]{{{len(separator)},}} *\S"
        joined = gold.count(pattern, [separator])
        if not joined or 10 * joined < gold.filled:
            continue
        # Where the predictions have it too, it is part of the text.
        if any(2 * system.count(pattern, [separator]) < joined for system in systems):
            raise InputError(
                f"{gold.shown} has {separator!r} inside {joined:,} of {gold.filled:,} texts; pass "
                f"--reference-separator {spelled} if it separates several references, or "
                "--reference-separator none if it is part of the text"
            )


def _references_without_words(settings: TextSettings, gold: SideTexts) -> None:
    if settings.tokenizer or not settings.uses(TOKENIZED_METRICS):
        return
    if 2 * gold.count(r"[\p{L}\p{N}]") < gold.filled:
        raise InputError(
            f"most texts of {gold.shown} are only punctuation or symbols, for which ROUGE and "
            "cosine give 0 even to an exact copy; pass --metrics chrf or exact_match, or "
            "--tokenizer unicode to score them by their words all the same"
        )


def _too_short_for_bleu(settings: TextSettings, gold: SideTexts) -> None:
    if settings.bleu_tokenizer or not settings.uses(["bleu"]) or gold.has(r"(?:\S+\s+){3}\S"):
        return
    tokenizer = bleu_tokenizer_for(gold)
    if all(bleu_tokens(texts, tokenizer).lengths.max(initial=0) < 4 for texts in gold.batches()):
        raise InputError(
            f"no text of {gold.shown} has the 4 tokens that BLEU needs, so even an exact copy "
            "would score 0; pass --metrics chrf or exact_match, or "
            f"--bleu-tokenizer {tokenizer} for sacreBLEU's figure all the same"
        )


def _only_references_segmented(settings: TextSettings, gold: SideTexts, system: SideTexts) -> None:
    choices = []
    if settings.uses(SPACED_METRICS) and not settings.unspaced:
        choices.append(("--unspaced split", "--unspaced whole"))
    if settings.uses(["bleu"]) and not settings.bleu_tokenizer:
        choices.append(("--bleu-tokenizer zh (for Chinese) or char", "--bleu-tokenizer 13a"))
    if not (choices and gold.unspaced and gold.unspaced.are_segmented):
        return
    if system.unspaced and not system.unspaced.are_segmented:
        by_character, as_given = (" and ".join(flags) for flags in zip(*choices, strict=True))
        raise InputError(
            f"{gold.shown} has spaces between the words of a script that is written without, and "
            f"{system.shown} has not; pass {by_character} to count characters, or {as_given} to "
            "take the spaces as they are"
        )


def _capitals_on_one_side(settings: TextSettings, gold: SideTexts, system: SideTexts) -> None:
    cures = []
    if settings.uses(FOLDED_METRICS) and not settings.ignores("case"):
        cures.append("--fold " + ",".join([*settings.folds, "case"]))
    if settings.uses(CASED_METRICS) and not settings.lowercase:
        cures.append("--lowercase")
    if not (cures and settings.infers_folds) or gold.is_in_capitals == system.is_in_capitals:
        return
    capitals, other = (gold, system) if gold.is_in_capitals else (system, gold)
    if 2 * other.count(r"\p{Ll}") > other.filled:
        raise InputError(
            f"{capitals.shown} is in capitals, and {other.shown} is not; pass "
            f"{' '.join(cures)} to ignore case, or --fold none to count it"
        )


def _formatted_transcripts(settings: TextSettings, gold: SideTexts, system: SideTexts) -> None:
    """Refuse to count a recogniser's capitals and stops against references that have none."""
    if not (settings.infers_folds and settings.uses(["wer", "cer"])):
        return
    patterns = {"case": r"\p{Lu}", "punctuation": _SENTENCE_PUNCTUATION}
    unfolded = [
        name
        for name, pattern in patterns.items()
        if not settings.ignores(name)
        and not gold.has(pattern)
        and 2 * system.count(pattern) > system.filled
    ]
    if unfolded:
        what = " and ".join("capitals" if name == "case" else name for name in unfolded)
        raise InputError(
            f"{system.shown} has {what}, which {gold.shown} never has; pass "
            f"--fold {','.join([*settings.folds, *unfolded])} to ignore the difference, or "
            f"--fold {','.join(['none', *settings.folds])} to count it as errors"
        )
