"""Settings of `eval text`."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tallygram.command import values
from tallygram.command.options import choice, flag, option, reads
from tallygram.command.values import Input
from tallygram.evaluation.settings.shared import AnswerSettings

# Each metric's class in evaluation/metrics/, and then its traits:
#   folded     follows --fold; the others have published rules of their own, and take only `arabic`
#   as_given   counts differences of Unicode form, as its published tool does
#   cased      counts differences of case, unless --lowercase is given
#   spaced     takes what stands between spaces as a word
#   tokenized  finds words with --tokenizer
TEXT_METRICS = {
    "rouge": ("rouge:Rouge", "tokenized"),
    "bleu": ("bleu:Bleu", "as_given", "cased"),
    "chrf": ("chrf:Chrf", "as_given", "cased"),
    "chrf++": ("chrf:ChrfPlusPlus", "as_given", "cased"),
    "ter": ("ter:Ter", "as_given", "spaced"),
    "wer": ("error_rates:WordErrorRate", "folded", "spaced"),
    "cer": ("error_rates:CharacterErrorRate", "folded"),
    "exact_match": ("distances:ExactMatch", "folded"),
    "squad": ("squad:Squad", "as_given", "spaced"),
    "levenshtein": ("distances:LevenshteinDistance", "folded"),
    "hamming": ("distances:HammingDistance", "folded"),
    "cosine": ("cosine:Cosine", "tokenized"),
    "soft_cosine": ("soft_cosine:SoftCosine", "tokenized"),
}
FOLDED_METRICS, AS_GIVEN_METRICS, CASED_METRICS, SPACED_METRICS, TOKENIZED_METRICS = (
    tuple(name for name, entry in TEXT_METRICS.items() if trait in entry)
    for trait in ("folded", "as_given", "cased", "spaced", "tokenized")
)
_FOLDS = ("none", "arabic", "case", "punctuation", "number", "english")
SACREBLEU_TOKENIZERS = ("13a", "intl", "zh", "char", "none")
_BLEU_TOKENIZERS = (*SACREBLEU_TOKENIZERS, "13a-char")
_NEURAL_METRICS = r"comet|bert_?score|bleurt|metric_?x"


def _separator(value: Any) -> str:
    if not values.text(value):
        raise ValueError("must not be empty")
    return "\t" if value in ("tab", "\\t") else str(value)


def _rouge_type(value: Any) -> str:
    name = "rouge" + str(value).removeprefix("rouge")
    if not re.fullmatch("rouge([1-9]|L|Lsum)", name):
        raise ValueError(f"must list some of 1 to 9, L and Lsum, not {value!r}")
    return name


def _stemmer(value: Any) -> str:
    import snowballstemmer  # here, so that --help does not load every language

    return str(values.one_of(*snowballstemmer.algorithms())(value))


def _text_metric(value: Any) -> str:
    name = str(value).lower().replace("-", "_")
    if re.search(_NEURAL_METRICS, name):
        raise ValueError(
            f"cannot compute {value}, which needs a neural model. Score each example with its own "
            "tool, save a table with the columns id and score for each system, and run: tallygram "
            "eval scores --pred A=a.csv --pred B=b.csv --score-column score"
        )
    if name == "spbleu":
        raise ValueError("calls spBLEU bleu; give its SentencePiece model as --tokenizer-file")
    return str(values.one_of(*TEXT_METRICS)(name))


def _folds(value: Any) -> str:
    """One text in a fixed order, as signatures and stored settings have it."""
    chosen = values.comma_list(values.one_of(*_FOLDS))(value)
    return ",".join(name for name in _FOLDS if name in chosen)


@dataclass(frozen=True, kw_only=True)
class TextSettings(AnswerSettings):
    reader = "evaluation.sides.text_reader:TextReader"
    evaluator = "evaluation.metrics.text:TextEvaluator"
    has_references = True

    metrics: tuple[str, ...] = option(
        f"some of {', '.join(TEXT_METRICS)}",
        values.comma_list(_text_metric),
        ("rouge",),
        metavar="NAME,...",
    )
    reference_separator: str | None = option(
        "what separates several references in one line or cell, such as tab; none if nothing does",
        _separator,
        None,
        metavar="TEXT",
    )
    rouge_types: tuple[str, ...] = option(
        "some of 1 to 9, L and Lsum",
        values.comma_list(_rouge_type),
        ("rouge1", "rouge2", "rougeL", "rougeLsum"),
        metavar="TYPE,...",
    )
    tokenizer: str | None = choice(
        "the tokenizer of ROUGE and cosine (default: unicode)", ("unicode", "rouge-score"), None
    )
    stem: bool = flag("stem words for ROUGE and cosine, with rouge-score's English stemmer")
    stemmer: str | None = option(
        "stem with Snowball's stemmer for this language, such as arabic or german",
        _stemmer,
        None,
        metavar="LANGUAGE",
    )
    split: str | None = choice(
        "what ROUGE-Lsum takes as a sentence (default: lines, if the references have several)",
        ("lines", "sentences"),
        None,
    )
    unspaced: str | None = choice(
        "whether WER, TER and SQuAD split a script without spaces into characters, or take what "
        "stands between spaces whole (default: known from the references)",
        ("split", "whole"),
        None,
    )
    fold: str | None = option(
        "differences to ignore: case, punctuation, number, or english as Whisper normalizes it "
        f"(for {', '.join(FOLDED_METRICS)}), or arabic spelling variants (for every metric); "
        "none turns off those that the texts would imply",
        _folds,
        None,
        metavar="NAME,...",
    )
    strip_markup: bool = flag("remove tags and subword marks, and decode entities, on both sides")
    keep_markup: bool = flag("score markup, and a model's marks such as </s>, as text")
    keep_garbled: bool = flag("score JSON's quotes and escapes, and wrongly decoded text, as it is")
    allow_blank: bool = flag("go on although every reference, or every prediction, is blank")
    bleu_tokenizer: str | None = choice(
        "BLEU's tokenizer (default: by the references' script)", _BLEU_TOKENIZERS, None
    )
    tokenizer_file: Input | None = reads(
        "cut text into subwords for BLEU by this SentencePiece model, which gives spBLEU",
        values.source,
        None,
        metavar="FILE",
    )
    lowercase: bool = flag("lower the case for BLEU and chrF")
    normalize: bool = flag("apply NFC for BLEU, chrF, TER and SQuAD, which take the text as given")
    word_vectors: Input | None = reads(
        "for soft cosine: a folder from `vectors --rank`, or a word2vec or GloVe text file "
        "(default: words are alike by their spelling)",
        values.source,
        None,
        metavar="FOLDER",
    )
    similarity_power: float = option(
        "for soft cosine: raise two words' similarity to this power", values.positive_number, 2.0
    )

    # Further parts of the signature, for rules that matter only on some references.
    rules_in_play: tuple[tuple[str, str], ...] = ()
    # Whether a model's marks were found on any side, and taken out.
    marks_removed: bool = False
    # What `tokenizer_file` holds, once it is read.
    sentencepiece: bytes = field(default=b"", repr=False)

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | ({"marks_removed": True} if self.marks_removed else {})

    @property
    def folds(self) -> list[str]:
        return [name for name in (self.fold or "").split(",") if name not in ("", "none")]

    @property
    def infers_folds(self) -> bool:
        return "none" not in (self.fold or "").split(",")

    def ignores(self, difference: str) -> bool:
        """Whether `case` or `punctuation` is folded, by that name or as a part of `english`."""
        return difference in self.folds or "english" in self.folds

    def also_folding(self, name: str) -> Self:
        return replace(self, fold=_folds([*self.folds, name]))

    def uses(self, metrics: Collection[str]) -> bool:
        """Whether any of these metrics is asked for."""
        return any(name in metrics for name in self.metrics)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name, users in _METRIC_SETTINGS.items():
            if self.is_set(name) and not self.uses(users):
                needed = " or ".join(sorted(users))
                yield f"{spell(name)} is for {needed}; add that to {spell('metrics')}"
        folds = {*self.folds} - {"arabic"}
        if folds and not self.uses(FOLDED_METRICS):
            yield (
                f"{spell('fold')} {','.join(sorted(folds))} is for {', '.join(FOLDED_METRICS)}; "
                f"add one of those to {spell('metrics')}"
            )
        if self.strip_markup and self.keep_markup:
            yield f"{spell('strip_markup')} and {spell('keep_markup')} exclude each other"
        if self.tokenizer_file and self.bleu_tokenizer:
            yield f"{spell('tokenizer_file')} and {spell('bleu_tokenizer')} exclude each other"
        if self.word_vectors and (self.stem or self.stemmer):
            yield f"{spell('word_vectors')} has whole words, so it excludes stemming"


_METRIC_SETTINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("tokenizer", "stem", "stemmer"), TOKENIZED_METRICS),
    **dict.fromkeys(("word_vectors", "similarity_power"), ("soft_cosine",)),
    **dict.fromkeys(("rouge_types", "split"), ("rouge",)),
    **dict.fromkeys(("bleu_tokenizer", "tokenizer_file"), ("bleu",)),
    "lowercase": CASED_METRICS,
    "unspaced": SPACED_METRICS,
}
