"""Settings of the commands that filter, search and compare corpora."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from tallygram.command import values
from tallygram.command.options import Settings, choice, column_option, flag, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.document_outputs import DocumentOutputs, WholeRecords
from tallygram.inputs.settings import FORMATS, CorpusReading, TextReading
from tallygram.lm.settings.making import MAX_ORDER, inputs_option
from tallygram.lm.settings.neural import (
    ModelName,
    NeuralUse,
    any_model,
    any_model_option,
    named_model,
)
from tallygram.runs.settings.gates import Gating, Limits
from tallygram.text.settings import TOKENIZERS

BUCKETS = ("head", "middle", "tail")
_TOKENIZING = "how a text is cut into words; words is unicode without the punctuation"
_share = values.number("above 0, up to 100", lambda percent: 0 < percent <= 100)
_fraction = values.number("from 0 to 1", lambda share: 0 <= share <= 1)
_LEAST_WORDS = 5
# The libraries and the compiled loops take this much, on however small a corpus.
_NEAR_BYTES = 400_000_000


def _two_percentiles(value: Any) -> tuple[float, ...]:
    cuts: tuple[float, ...] = values.comma_list(_share)(value)
    if len(cuts) != 2 or cuts[0] > cuts[1]:
        raise ValueError(f"must be two rising percentiles, such as 30,60, not {value!r}")
    return cuts


def _id(value: Any) -> str:
    return str(value) if type(value) is int else values.text(value)


def _table_output(help: str, **details: Any) -> Any:
    return writes("file", help, None, **details)


def fold_option(what: str) -> Any:
    return choice(f"keep apart {what}", ("none",), None)


def _ngram_lengths(default: tuple[int, ...]) -> Any:
    lengths = values.comma_list(values.whole_number(1, MAX_ORDER))
    return option("the lengths of the n-grams", lengths, default, metavar="N,N,...")


@dataclass(frozen=True, kw_only=True)
class Wording(Settings):
    tokenizer: str = choice(_TOKENIZING, TOKENIZERS, "words")
    keep_case: bool = flag("keep upper case; the whitespace and char tokenizers always do")


@dataclass(frozen=True, kw_only=True)
class DocumentReading(Resources, WholeRecords):
    documents: str = choice(
        "whether a document is a line or row, or a whole file", ("rows", "files"), "rows"
    )


@dataclass(frozen=True, kw_only=True)
class FilterSettings(NeuralUse, DocumentOutputs):
    model: ModelName = any_model_option()
    inputs: tuple[Input, ...] = inputs_option("the documents")
    report: Path | None = writes(
        "report", "a report folder to add the scores and the histogram to", None
    )
    split: str | None = choice(
        "whether each line of a document is a sentence, or it is prose (default: prose if a text "
        "file's lines are wrapped)",
        ("lines", "sentences"),
        None,
    )
    min_perplexity: float | None = option("keep no lower perplexity", values.positive_number, None)
    max_perplexity: float | None = option("keep no higher perplexity", values.positive_number, None)
    percentile: float | None = option(
        "keep this percentage of each group, the best first", _share, None, metavar="P"
    )
    keep: tuple[str, ...] = option(
        "the buckets to keep", values.comma_list(values.one_of(*BUCKETS)), BUCKETS, metavar="A,B"
    )
    buckets: tuple[float, ...] = option(
        "the percentiles at which head and middle end", _two_percentiles, (30, 60), metavar="P,P"
    )
    by: str | None = column_option("take percentiles within each value of this column")
    fold: str | None = fold_option("values of --by that differ in case or in a number's form")
    group_model: tuple[tuple[str, ModelName], ...] = reads(
        "score one value of --by with a model of its own; may be repeated",
        named_model,
        (),
        repeated=True,
        metavar="VALUE=MODEL",
    )
    general_model: ModelName | None = reads(
        "rank by cross-entropy under MODEL less that under this model (Moore-Lewis)",
        any_model,
        None,
        metavar="MODEL",
    )
    max_difference: float | None = option(
        "keep no higher cross-entropy difference, in bits a token", values.number(), None
    )
    max_unknown: float = option(
        "stop if the model lacks more than this share of the words that a group would keep",
        _fraction,
        0.7,
        metavar="SHARE",
    )

    @property
    def has_rule(self) -> bool:
        rules = ("min_perplexity", "max_perplexity", "max_difference", "percentile", "keep")
        return any(map(self.is_set, rules))

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name, needed in (("group_model", "by"), ("max_difference", "general_model")):
            if self.is_set(name) and not self.is_set(needed):
                yield f"{spell(name)} needs {spell(needed)}"
        if len(dict(self.group_model)) < len(self.group_model):
            yield f"{spell('group_model')} names a group twice"


@dataclass(frozen=True, kw_only=True)
class DedupSettings(DocumentOutputs):
    inputs: tuple[Input, ...] = inputs_option("the documents")
    near: float | None = option(
        "also drop a document whose n-grams have this Jaccard similarity to an earlier one's, "
        "such as 0.8",
        values.number("from 0.1 to 1", lambda similarity: 0.1 <= similarity <= 1),
        None,
        metavar="SIMILARITY",
    )
    order: int = option("words in those n-grams", values.whole_number(1, 100), 5, short="-n")
    tokenizer: str | None = choice(
        "how a text is cut for those (default: into words and symbols, without the punctuation "
        "of prose)",
        TOKENIZERS,
        None,
    )
    keep_case: bool = Wording.declared("keep_case")
    clusters: Path | None = _table_output("write a row for each copy, kept or not, to this file")
    id: str | None = column_option("the column that names a document in --clusters (default: id)")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name in ("order", "tokenizer", "keep_case"):
            if self.is_set(name) and not self.near:
                yield f"{spell(name)} needs {spell('near')}; without it, texts must be identical"
        if self.near and self.memory and self.memory < _NEAR_BYTES:
            yield (
                f"{spell('memory')} cannot hold: {spell('near')} takes "
                f"{_NEAR_BYTES / 1e6:,.0f} MB at least; raise it"
            )


@dataclass(frozen=True, kw_only=True)
class ItemSearch(Limits, Resources, TextReading, Wording):
    figures: ClassVar[tuple[str, ...]] = (
        "items",
        "contaminated",
        "contaminated_rate",
        "clean",
        "too_short",
    )

    inputs: tuple[Input, ...] = inputs_option("the training corpus")
    items: tuple[Input, ...] = reads(
        "the test items, one on each line or row; may be repeated",
        values.source,
        in_memory="prompts",
        repeated=True,
        metavar="INPUT",
    )
    # Not char, for which a line break and a space would differ.
    tokenizer: str = choice(_TOKENIZING, ("words", "unicode", "whitespace"), "words")
    item_column: tuple[str, ...] = option(
        "a column that holds an item's text; may be repeated (default: a usual name, and the "
        "longer texts of the other columns)",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    item_format: str | None = choice(
        "the items' format (default: known by name and content)", FORMATS, None
    )
    id: str | None = column_option("the column that names each item (default: a usual name)")
    order: int = option(
        "words in an n-gram that counts as a match", values.whole_number(1, 1000), 13, short="-n"
    )
    min_words: int | None = option(
        "an item under --order words matches whole: inside a document if it has this many, and "
        f"else only as a whole document (default: {_LEAST_WORDS})",
        values.whole_number(1, 1000),
        None,
        metavar="N",
    )

    @property
    def least_words(self) -> int:
        """The length of the shortest match inside a document."""
        return min(self.min_words or _LEAST_WORDS, self.order)


@dataclass(frozen=True, kw_only=True)
class DecontaminateSettings(ItemSearch, DocumentOutputs):
    figures = (*DocumentOutputs.figures, *ItemSearch.figures)

    matches: Path | None = _table_output(
        "write a row for each dropped document and each item in it to this file"
    )


@dataclass(frozen=True, kw_only=True)
class OverlapSettings(ItemSearch):
    output: Path | None = _table_output("write a row for each item to this file", short="-o")
    min_coverage: float = option(
        "an item is contaminated only if matches cover at least this share of its words",
        _fraction,
        0.0,
        metavar="SHARE",
    )


@dataclass(frozen=True, kw_only=True)
class VectorsSettings(DocumentReading, Wording):
    inputs: tuple[Input, ...] = inputs_option("the documents")
    output: Path = writes("vector-set", "the folder to write", short="-o", metavar="FOLDER")
    id: str | None = column_option(
        "the column that names each document (default: id, or else its number)"
    )
    ngrams: tuple[int, ...] = _ngram_lengths((1,))
    weighting: str = choice("what a cell holds", ("counts", "tfidf"), "counts")
    min_documents: int = option("leave out terms in fewer documents", values.whole_number(1), 1)
    max_vocab: int | None = option(
        "keep this many of the most frequent terms", values.whole_number(1), None
    )
    vocab: tuple[Input, ...] | None = reads(
        "a file with a term on each line: the vocabulary is exactly those; may be repeated",
        values.source,
        None,
        repeated=True,
        metavar="FILE",
    )
    hash_size: int | None = option(
        "hash the terms into this many columns, in place of a vocabulary",
        values.whole_number(1, 2**31 - 1),
        None,
        metavar="N",
    )
    rank: int | None = option(
        "also make document and word vectors of this length (default for cbow: 100)",
        values.whole_number(1, 10_000),
        None,
        metavar="K",
    )
    method: str | None = choice(
        "how those vectors are made: truncated SVD (the default), or word2vec's CBOW",
        ("svd", "cbow"),
        None,
    )
    window: int | None = option(
        "for cbow, the most words on each side that predict a word (default: 5)",
        values.whole_number(1, 10_000),
        None,
    )
    epochs: int | None = option(
        "for cbow, the passes over the documents (default: 5)", values.whole_number(1), None
    )
    seed: int | None = option(
        "for cbow, the seed of its random numbers (default: 1)",
        values.whole_number(0, 2**32 - 1),
        None,
    )

    def with_defaults(self) -> "VectorsSettings":
        defaults = {"rank": 100, "window": 5, "epochs": 5, "seed": 1}
        unset: dict[str, Any] = {n: value for n, value in defaults.items() if not self.is_set(n)}
        return replace(self, **unset) if self.method == "cbow" else self

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.method == "svd" and not self.rank:
            yield f"{spell('method')} svd needs {spell('rank')}"
        for name in ("window", "epochs", "seed"):
            if self.method != "cbow" and self.is_set(name):
                yield f"{spell(name)} is for {spell('method')} cbow"
        for name in ("ngrams", "hash_size"):
            if self.method == "cbow" and self.is_set(name):
                yield f"{spell('method')} cbow learns single words, so it excludes {spell(name)}"
        for name in ("min_documents", "max_vocab", "hash_size"):
            if self.vocab and self.is_set(name):
                yield f"{spell('vocab')} fixes the vocabulary, so it excludes {spell(name)}"
        if self.id and self.documents == "files":
            yield f"{spell('id')} is for rows; a whole file is named by its path"


@dataclass(frozen=True, kw_only=True)
class Likeness(Settings):
    document: str | None = option("list documents like this one", _id, None, metavar="ID")
    text: str | None = option("list documents like this text", values.text, None)
    word: str | None = option("list words like this one", values.text, None)
    k: int = option("how many to list", values.whole_number(1), 10)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if sum(map(self.is_set, ("document", "text", "word"))) != 1:
            yield f"give one of {spell('document')}, {spell('text')} and {spell('word')}"


@dataclass(frozen=True, kw_only=True)
class NearestSettings(Likeness, Resources):
    folder: Path = reads(
        "a folder that `vectors` wrote", values.path, positional=True, metavar="FOLDER"
    )
    output: Path | None = _table_output("write the rows to this file", short="-o")


@dataclass(frozen=True, kw_only=True)
class DriftSettings(NeuralUse, DocumentReading, CorpusReading, Wording, Gating):
    corpora: tuple[values.NamedInput, ...] = reads(
        "files, folders or globs, each perhaps as NAME=INPUT; the first is the baseline",
        values.named_source,
        positional=True,
        repeated=True,
        metavar="CORPUS",
        in_memory="corpus",
    )
    output: Path | None = writes("report", "the report folder to add this run to", None, short="-o")
    model: ModelName | None = reads(
        "also compare the documents' perplexities under this model",
        any_model,
        None,
        metavar="MODEL",
    )
    each_file: bool = flag("make each file a corpus of its own")
    last: int | None = option(
        "of those files, take the N last changed, the oldest first",
        values.whole_number(2),
        None,
        metavar="N",
    )
    ngrams: tuple[int, ...] = _ngram_lengths((1, 2))
    k: int = option(
        "changed n-grams to list for each corpus and length", values.whole_number(1), 20
    )
    linkage: str = choice(
        "the distance between clusters", ("average", "complete", "single", "ward"), "average"
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.last and not self.each_file:
            yield f"{spell('last')} needs {spell('each_file')}"
        if self.newest and self.each_file:
            yield f"with {spell('each_file')}, use {spell('last')} in place of {spell('newest')}"
        if len(self.corpora) < 2 and not self.each_file:
            yield f"give two or more corpora, or {spell('each_file')}"
        for gate in self.gate:
            if gate.metric == "perplexity_wasserstein" and not self.model:
                yield f"'{gate}' needs {spell('model')}"
            if gate.limit is None:
                yield f"'{gate}' needs examples to test; give a limit, as in 'cosine >= 0.9'"
