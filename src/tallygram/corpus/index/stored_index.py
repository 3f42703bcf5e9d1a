"""The folder that `index` wrote, opened for reading."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.corpus.index.segment import Segment, hash_of
from tallygram.inputs import names
from tallygram.store.arrays import Array
from tallygram.store.folders import INDEX
from tallygram.store.stored_tokenizer import stored_tokenizer
from tallygram.store.table_files import scan_parquet
from tallygram.store.table_sets import StoredFolder, stored_facts
from tallygram.text.prose import visible_sizes
from tallygram.text.spellings import STRAIGHT_QUOTES
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.token_spans import token_spans
from tallygram.text.tokenizers import SENTENCE_MARK, Tokenizer, UnicodeTokenizer

# Of each part: its records' short values, and where each line of its wrapped prose ends.
FIELDS, LINE_ENDS = "fields.parquet", "line_ends.parquet"
INDEX_VIEWS = ("sources", "words")

# A text, or a list of tokens.
Phrase = str | Sequence[str]

_MARK = re.compile(SENTENCE_MARK)
_STRAIGHTEN = str.maketrans(STRAIGHT_QUOTES)
_FIELDS = {"shard": pl.Int64, "line": pl.Int64, "column": pl.String, "value": pl.String}


class Index(StoredFolder):
    """A corpus in which a phrase of any length is found at once."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__(folder, INDEX)
        self.listing.verify()
        self.settings: dict[str, Any] = self.manifest["settings"]
        self.folds_quotes = self.settings["fold"] != "none"
        self.segments = [
            Segment(self.listing.folder / part["name"] / str(number), part["shards"])
            for part in self.manifest["parts"]
            for number in range(part["segments"])
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._folder, self.manifest["tables"])

    def info(self) -> dict[str, Any]:
        """Settings and sizes, as `tallygram info --json` prints them."""
        facts = stored_facts(self.manifest)
        del facts["parts"], facts["shards"]
        return {"kind": INDEX, **facts, "segments": len(self.segments), "views": [*INDEX_VIEWS]}

    def count(self, phrase: Phrase) -> int:
        """How often the phrase occurs."""
        total = 0
        for hashes in self._hashed(phrase):
            for segment in self.segments:
                total += segment.count(hashes)
        if not total:
            _refuse_wildcard(phrase)
        return total

    def following(self, phrase: Phrase) -> pl.DataFrame:
        """Each `word` that follows the phrase, or `</s>`, with its `count` and `probability`."""
        found = [each.followers(own) for own in self._hashed(phrase) for each in self.segments]
        counts = pl.concat(found).group_by("word").sum()
        if counts.is_empty():
            _refuse_wildcard(phrase)
        shares = counts.with_columns(probability=pl.col("count") / pl.sum("count"))
        return shares.sort("count", "word", descending=[True, False])

    def documents(self, phrase: Phrase, limit: int | None = None) -> pl.DataFrame:
        """The `file`, `line` and `id` of each line or record that has the phrase, in order.

        `count` is how often it does, and `text` the first of its sentences that has it.
        """
        hashed, found = self._hashed(phrase), []
        for number, segment in enumerate(self.segments):
            positions = np.sort(np.concatenate([segment.positions(own) for own in hashed]))
            if len(positions):
                sentences = segment.sentences_at(positions)
                rows = segment.sentences[sentences].with_columns(sentence=sentences)
                rows = rows.with_columns(line=self.lines_at(segment, positions))
                counts = rows.group_by("shard", "line", maintain_order=True).agg(
                    pl.first("sentence"), count=pl.len().cast(pl.Int64)
                )
                found.append(counts.with_columns(segment=number))
                segment.release()
        if not found:
            _refuse_wildcard(phrase)
        schema = dict.fromkeys(("shard", "line", "sentence", "count", "segment"), pl.Int64)
        every = pl.concat([pl.DataFrame(schema=schema), *found], how="vertical_relaxed")
        own = every.sort("shard", "line", "segment").group_by("shard", "line", maintain_order=True)
        shown = own.agg(pl.first("segment", "sentence"), pl.sum("count"))[:limit]
        return self.with_texts(self.with_sources(shown))["file", "line", "id", "count", "text"]

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return stored_tokenizer(self.settings, self.listing)

    def cut(self, phrase: Phrase) -> list[list[str]]:
        """The phrase's tokens. Some subwords differ at a line's start and after a space."""
        if not isinstance(phrase, str) and isinstance(self.tokenizer, UnicodeTokenizer):
            phrase = " ".join(phrase)  # to be cut anew, which may change a word's case
        if not isinstance(phrase, str):
            cuts = [[*phrase]]
        elif "s>" in phrase and _MARK.search(phrase):
            raise InputError(f"{phrase!r} has a sentence marker; leave it out")
        elif isinstance(self.tokenizer, SubwordTokenizer):
            alone, after_space = self.tokenizer.cut_each(pl.Series([phrase, f" {phrase}"]))
            cuts = [alone] if self.tokenizer.spaces_first_word else [alone, after_space]
            cuts = cuts[:1] if alone == after_space else cuts
        else:
            cut_chunk = self.tokenizer.cut_chunk
            cuts = [[word for chunk in self.tokenizer.chunks(phrase) for word in cut_chunk(chunk)]]
        if not cuts[0]:
            raise InputError(f"{phrase!r} has no word; give one at least")
        if not self.folds_quotes or (isinstance(phrase, str) and phrase.isascii()):
            return cuts
        return [[word.translate(_STRAIGHTEN) for word in words] for words in cuts]

    def _hashed(self, phrase: Phrase) -> list[list[int]]:
        return [[*map(hash_of, words)] for words in self.cut(phrase)]

    @cached_property
    def files(self) -> pl.Series:
        """The name of each shard's file."""
        return pl.Series("file", [each["file"] for each in self.manifest["shards"]])

    def with_sources(self, rows: pl.DataFrame, id_column: str | None = None) -> pl.DataFrame:
        """Add `file` and `id` to rows of `shard` and `line`."""
        id_column = id_column or self.settings["id"]
        if id_column:
            columns = self.columns_called(id_column, "--id")
        else:
            usual = (names.likeliest_id(part["columns"]) for part in self.manifest["parts"])
            columns = [column for column in dict.fromkeys(usual) if column]
        ids = self.values_of(columns, rows["shard"].unique())
        # pandas turns whole numbers into floats.
        ids = ids.select("shard", "line", id=pl.col("value").str.replace(r"^([0-9]+)\.0$", "$1"))
        named = rows.lazy().join(ids, ["shard", "line"], "left", maintain_order="left").collect()
        return named.with_columns(file=self.files.gather(rows["shard"]))

    def lines_at(self, segment: Segment, positions: Array) -> pl.Series:
        """The line of each position, which in wrapped prose may follow its sentence's first."""
        rows = segment.sentences[segment.sentences_at(positions)]
        if not self.table_of_parts(LINE_ENDS, rows["shard"].unique()):
            return rows["line"]
        numbers, words = segment.places_of(positions)
        distinct, places = np.unique(numbers, return_inverse=True)
        texts = segment.texts_of(distinct)
        if isinstance(self.tokenizer, SubwordTokenizer):
            pieces = self.tokenizer.cut_each(texts)
            before = [
                self.tokenizer.decode(pieces[n][:word])
                for n, word in zip(places, words, strict=True)
            ]
        else:
            spans, whole = [*token_spans(texts, self.tokenizer)], texts.to_list()
            before = [whole[n][: spans[n][word][0]] for n, word in zip(places, words, strict=True)]
        within = visible_sizes(pl.Series(before, dtype=pl.String))
        return self.with_true_lines(rows.with_columns(pl.col("before") + within))["line"]

    def with_true_lines(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Correct `line` in wrapped prose, by each row's `shard` and the characters `before` it."""
        line_ends = self.table_of_parts(LINE_ENDS, rows["shard"].unique())
        if not line_ends:
            return rows
        ends = pl.concat(line_ends).collect().select("shard", "end", true_line="line")
        ends = ends.unique(["shard", "end"], keep="first", maintain_order=True)
        placed = rows.with_row_index("row").with_columns(end=pl.col("before") + 1).sort("end")
        placed = placed.join_asof(
            ends, on="end", by="shard", strategy="forward", check_sortedness=False
        )
        return placed.sort("row").with_columns(line=pl.coalesce("true_line", "line"))[rows.columns]

    def with_texts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add `text` to rows of `segment` and `sentence`."""
        texts = [rows["segment", "sentence"].clear().with_columns(text=pl.lit(None, pl.String))]
        for own in rows["segment", "sentence"].unique().sort("sentence").partition_by("segment"):
            segment = self.segments[own["segment"][0]]
            texts.append(own.with_columns(segment.texts_of(own["sentence"].to_numpy())))
        return rows.join(pl.concat(texts), ["segment", "sentence"], "left", maintain_order="left")

    def columns_called(self, name: str, flag: str) -> list[str]:
        """Each spelling that the files have of the column that the user named."""
        found = self._alike(name)
        found = [name] if name in found else found
        if any(column in part["unstored"] for part in self.manifest["parts"] for column in found):
            raise InputError(
                f"{name!r} holds lists or long texts, which {self.called} does not keep; give "
                f"{flag} another column, or give the files in place of the index"
            )
        if not found:
            known = ", ".join(self._columns[:20]) or "none but the text"
            raise InputError(f"{self.called} has no column {name!r} for {flag}; it has {known}")
        return found

    def values_of(self, columns: Sequence[str], shards: pl.Series) -> pl.LazyFrame:
        """The `shard`, `line` and `value` of each record that has one of these columns."""
        fields = self.table_of_parts(FIELDS, shards) if columns else []
        rows = pl.concat([pl.LazyFrame(schema=_FIELDS), *fields])
        chosen = rows.filter(pl.col("column").is_in(columns)).drop("column")
        return chosen.unique(["shard", "line"], keep="first", maintain_order=True)

    def table_of_parts(self, name: str, shards: pl.Series) -> list[pl.LazyFrame]:
        """Scan this table of the parts with any of these shards."""
        tables, wanted = [], {*shards}
        for part in self.manifest["parts"]:
            file = f"{part['name']}/{name}"
            if file in self.listing.entries and wanted & {*part["shards"]}:
                places = pl.lit(pl.Series(part["shards"])).gather(pl.col("shard"))
                tables.append(scan_parquet(self.listing.folder / file).with_columns(shard=places))
        return tables

    @cached_property
    def _columns(self) -> list[str]:
        return [*dict.fromkeys(name for part in self.manifest["parts"] for name in part["columns"])]

    def _alike(self, name: str) -> list[str]:
        return [column for column in self._columns if names.folded(column) == names.folded(name)]


def _refuse_wildcard(phrase: Phrase) -> None:
    """For a phrase that was not found. A list of tokens is taken at its word."""
    if isinstance(phrase, str) and "*" in phrase:
        raise InputError(
            f"the corpus lacks {phrase!r} with an asterisk; for * as a wildcard, use "
            "`tallygram find`"
        )


def _reopened(folder: os.PathLike[str], tables: str) -> Index:
    """In a task on another machine."""
    index = Index(folder)
    if index.manifest["tables"] != tables:
        raise InputError(f"{index.called} was replaced while it was in use; run again")
    return index
