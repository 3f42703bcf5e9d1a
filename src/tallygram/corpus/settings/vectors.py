"""Settings of `vectors` and `nearest`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, column_option, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.shared import (
    DocumentReading,
    Wording,
    ngram_lengths_option,
    table_option,
)
from tallygram.lm.settings.making import inputs_option


def _id(value: Any) -> str:
    return str(value) if type(value) is int else values.text(value)


@dataclass(frozen=True, kw_only=True)
class VectorsSettings(DocumentReading, Wording):
    inputs: tuple[Input, ...] = inputs_option("the documents")
    output: Path = writes("vector-set", "the folder to write", short="-o", metavar="FOLDER")
    id: str | None = column_option(
        "the column that names each document (default: id, or else its number)"
    )
    ngrams: tuple[int, ...] = ngram_lengths_option((1,))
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
    output: Path | None = table_option("write the rows to this file", short="-o")
