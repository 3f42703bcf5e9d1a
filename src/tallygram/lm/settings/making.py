"""Settings of the commands that make, ablate, convert and check language models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, column_option, flag, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.inputs.settings import CorpusReading, Reading
from tallygram.runs.settings.gates import Night
from tallygram.text.settings import MODEL_TOKENIZERS

MAX_ORDER = 32
SMOOTHINGS = ("kneser-ney", "witten-bell", "absolute", "katz", "stupid-backoff", "add-delta", "mle")
ARPA_SUFFIXES = (".arpa", ".arpa.gz", ".arpa.zst")


def inputs_option(what: str) -> Any:
    help = f"{what}: files, folders, globs, or - for standard input"
    return reads(
        help, values.source, positional=True, repeated=True, metavar="INPUT", in_memory="corpus"
    )


def model_option() -> Any:
    return reads("a model folder", values.path, positional=True, metavar="MODEL")


def _new_model() -> Any:
    return writes("model", "the model folder to write", short="-o")


def _held_out(help: str) -> Any:
    return reads(help, values.source, (), repeated=True, metavar="INPUT", in_memory="corpus")


def _delta(value: Any) -> float | str:
    in_range = values.number("from 1e-12 to 1e12, or auto", lambda delta: 1e-12 <= delta <= 1e12)
    return "auto" if value == "auto" else float(in_range(value))


def _thresholds(value: Any) -> tuple[int, ...]:
    thresholds: tuple[int, ...] = values.comma_list(values.whole_number(0))(value)
    if list(thresholds) != sorted(thresholds):
        raise ValueError(f"must not fall from one order to the next, as {value!r} does")
    return thresholds


def _export_file(value: Any) -> Path:
    suffixes = (*ARPA_SUFFIXES, *values.TABLE_SUFFIXES)
    if not values.path(value).name.lower().endswith(suffixes):
        raise ValueError(f"must end in one of {', '.join(suffixes)}, not {str(value)!r}")
    return values.path(value)


@dataclass(frozen=True, kw_only=True)
class Subwords(Settings):
    tokenizer_file: Input | None = reads(
        "cut text into subwords by this SentencePiece model or tokenizer.json",
        values.source,
        None,
        metavar="FILE",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name in ("tokenizer", "keep_case"):
            if self.tokenizer_file and self.is_set(name):
                yield f"{spell('tokenizer_file')} decides how text is cut; drop {spell(name)}"


@dataclass(frozen=True, kw_only=True)
class Estimation(Resources, CorpusReading):
    """How counts become a model."""

    output: Path = _new_model()
    smoothing: str = choice("how counts become probabilities", SMOOTHINGS, "kneser-ney")
    delta: float | str | None = option(
        "what add-delta adds to every count, or auto to tune it (default: 1)", _delta, None
    )
    vocab_size: int | None = option(
        "add-delta's |V|: how many words there are, seen or not, with </s> and without <unk> "
        "(default: as many as the vocabulary has)",
        values.whole_number(1, 10**12),
        None,
        metavar="N",
    )
    held_out: tuple[Input, ...] = _held_out(
        "text on which --delta auto is tuned (default: each training token, left out in turn)"
    )
    prune: tuple[int, ...] | None = option(
        "for each order, drop n-grams seen at most this often; the last number repeats",
        _thresholds,
        None,
        metavar="0,0,1",
    )
    min_count: int = option("words seen fewer times become <unk>", values.whole_number(1), 1)
    max_vocab: int | None = option(
        "keep this many of the most frequent words; the rest become <unk>",
        values.whole_number(1),
        None,
    )
    vocab: tuple[Input, ...] | None = reads(
        "a file of words, or a model: the vocabulary is exactly those; may be repeated",
        values.source,
        None,
        repeated=True,
        metavar="FILE",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.delta is not None and self.smoothing != "add-delta":
            yield (
                f"{spell('delta')} has no effect on {self.smoothing}: "
                f"drop it, or set {spell('smoothing')} to add-delta"
            )
        if self.vocab_size and self.smoothing != "add-delta":
            yield (
                f"{spell('vocab_size')} is add-delta's |V|: set {spell('smoothing')} to add-delta, "
                f"or use {spell('max_vocab')} to keep only the commonest words"
            )
        if self.held_out and self.delta != "auto":
            yield f"{spell('held_out')} is for {spell('delta')} auto"
        if any(self.prune or ()) and self.smoothing in ("add-delta", "mle"):
            yield f"{spell('prune')} needs backoff, which {self.smoothing} does not have"
        if self.vocab and (self.min_count > 1 or self.max_vocab or (self.prune or [0])[0]):
            yield (
                f"{spell('vocab')} fixes the vocabulary, so it excludes {spell('min_count')}, "
                f"{spell('max_vocab')} and pruning unigrams"
            )


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Subwords, Estimation):
    inputs: tuple[Input, ...] = inputs_option("the corpus, or count lists and models to merge")
    order: int = option("words in the longest n-gram", values.whole_number(1, MAX_ORDER), 3)
    tokenizer: str | None = choice(
        "how a line is cut into words (default: unicode; for counts, their own or whitespace)",
        MODEL_TOKENIZERS,
        None,
    )
    keep_case: bool = flag("keep upper case in the unicode and speech tokenizers")
    weight_column: str | None = column_option(
        "the column that says how many times each record counts"
    )
    counts: bool = flag("the inputs are lines of words<TAB>count")
    tabbed_words: bool = flag("with --counts, all fields before the count are words")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if len(self.prune or ()) > self.order:
            yield f"{spell('prune')} has more numbers than the model has orders ({self.order})"
        if self.tabbed_words and not self.counts:
            yield f"{spell('tabbed_words')} is for {spell('counts')}"
        if self.counts and self.weight_column:
            yield f"{spell('weight_column')} is for text, and excludes {spell('counts')}"


@dataclass(frozen=True, kw_only=True)
class SmoothSettings(Estimation):
    model: Path = model_option()
    order: int | None = option(
        "a lower order to cut the model to", values.whole_number(1, MAX_ORDER), None
    )


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Resources):
    model: Path = model_option()
    output: Path = writes(
        "file",
        f"the file to write: {', '.join((*ARPA_SUFFIXES, *values.TABLE_SUFFIXES))}",
        short="-o",
        parse=_export_file,
    )
    force: bool = flag("write ARPA although KenLM would take the word <UNK> for <unk>")


@dataclass(frozen=True, kw_only=True)
class ImportSettings(Subwords, Resources):
    arpa: Input = reads("an ARPA file", values.source, positional=True, metavar="FILE.arpa")
    output: Path = _new_model()
    tokenizer: str | None = choice(
        "how text to be scored is cut into words (default: as the file says, or else whitespace)",
        MODEL_TOKENIZERS,
        None,
    )
    keep_case: bool = flag("keep upper case in the unicode and speech tokenizers")
    encoding: str | None = Reading.declared("encoding")


@dataclass(frozen=True, kw_only=True)
class PruneSettings(Resources):
    model: Path = model_option()
    output: Path = _new_model()
    threshold: float | None = option(
        "drop each n-gram whose loss raises the perplexity by less than this share, such as 1e-8",
        values.positive_number,
        None,
    )
    max_ngrams: int | None = option(
        "keep at most this many n-grams, unigrams included",
        values.whole_number(1),
        None,
        metavar="N",
    )
    order: int | None = option(
        "first drop all longer n-grams", values.whole_number(1, MAX_ORDER), None
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.threshold and self.max_ngrams:
            yield f"give either {spell('threshold')} or {spell('max_ngrams')}"
        if not (self.threshold or self.max_ngrams or self.order):
            yield f"give {spell('threshold')}, {spell('max_ngrams')} or {spell('order')}"


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Resources):
    model: Path = model_option()


@dataclass(frozen=True, kw_only=True)
class MixSettings(Resources, CorpusReading):
    models: tuple[Path, ...] = reads(
        "two or more model folders", values.path, positional=True, repeated=True, metavar="MODEL"
    )
    output: Path = _new_model()
    held_out: tuple[Input, ...] = _held_out("text on which the weights are fitted")
    weights: tuple[float, ...] | None = option(
        "fixed weights instead, one for each model",
        values.comma_list(values.positive_number),
        None,
        metavar="W,W,...",
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if len(self.models) < 2:
            yield "a mixture needs two or more models"
        if bool(self.held_out) == bool(self.weights):
            yield f"give either {spell('held_out')} or {spell('weights')}"
        if self.weights and len(self.weights) != len(self.models):
            yield f"{spell('weights')} must have one number for each of {len(self.models)} models"


def _named_source(value: Any) -> tuple[str, Input]:
    name, path = values.named_path(value)
    return name, values.source(path)


def _size(value: Any) -> int | None:
    return None if value == "all" else int(values.whole_number(1)(value))


def _sweep(help: str, item: values.Parser, default: Any) -> Any:
    help += "; the first is the baseline's"
    return option(help, values.comma_list(item), (default,), metavar="A,B,...")


@dataclass(frozen=True, kw_only=True)
class AblateSettings(Subwords, Resources, CorpusReading, Night):
    source: tuple[tuple[str, Input], ...] = reads(
        "a named part of the corpus; with several, each is left out in turn",
        _named_source,
        repeated=True,
        metavar="NAME=INPUT",
    )
    held_out: tuple[Input, ...] = reads(
        "the text to score", values.source, repeated=True, metavar="INPUT", in_memory="corpus"
    )
    output: Path = writes("report", "the report folder to add this run to", short="-o")
    order: tuple[int, ...] = _sweep("orders", values.whole_number(1, MAX_ORDER), 3)
    smoothing: tuple[str, ...] = _sweep(
        "smoothing methods", values.one_of(*SMOOTHINGS), "kneser-ney"
    )
    max_vocab: tuple[int | None, ...] = _sweep(
        "vocabulary sizes, or all (the default)", _size, None
    )
    min_count: tuple[int, ...] = _sweep("least counts of a kept word", values.whole_number(1), 1)
    tokenizer: str = choice("how a line is cut into words", MODEL_TOKENIZERS, "unicode")
    keep_case: bool = flag("keep upper case in the unicode and speech tokenizers")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if "stupid-backoff" in self.smoothing:
            yield f"{spell('smoothing')} stupid-backoff has no perplexity to compare"
