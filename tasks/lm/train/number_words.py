"""A model's vocabulary: the words that --vocab names, or the corpus's, merged in DuckDB."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from tallygram.command.errors import DamagedCache, InputError, some_of
from tallygram.inputs.sources import find_sources
from tallygram.inputs.word_lists import read_words
from tallygram.lm.arpa.foreign import refuse_model_file
from tallygram.lm.counting.partitions import plan_ranges
from tallygram.lm.model_tables import VOCAB_FILE, write_file
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.vocabulary import UNK_ID
from tallygram.sql.engine import Connection, select
from tallygram.sql.working import register_frames, working_database
from tallygram.store.files import file_checksum
from tallygram.store.folders import kind_of
from tallygram.store.listing import FileEntries
from tallygram.store.table_files import save_parquet, scan_parquet
from tallygram.tasks.corpus.read.token_blocks import MOST_TOKENS
from tallygram.tasks.lm.train.training_data import TrainingData
from tallygram.text.tokenizers import BOS, EOS, UNK, Tokenizer


@dataclass(frozen=True)
class Vocabulary:
    file: Path  # every word that is counted
    checksum: str
    size: int
    stored_size: int  # less the words that pruning drops, which come last
    unknown_words: int  # words of the corpus that count as <unk>
    unknown_mapping: str | None
    # The ranges of last context words, as `plan_ranges` gives them.
    firsts: list[int]
    crowded: set[int]

    @property
    def path(self) -> Path:
        """The file, once checked: a resumed run finds it in the cache."""
        if not self.file.exists() or file_checksum(self.file) != self.checksum:
            raise DamagedCache(f"the cached file {self.file} was damaged; run again")
        return self.file

    def write_to(self, tables: Path) -> FileEntries:
        kept = scan_parquet(self.path).head(self.stored_size).collect()
        return write_file(tables, VOCAB_FILE, kept.to_arrow().combine_chunks())


def make_vocabulary(
    settings: TrainSettings, data: TrainingData, fixed: Path | None, path: Path
) -> Vocabulary:
    with working_database(settings, "merging the words") as database:
        register_frames(database, "word_counts", (block.word_counts() for block in data.blocks))
        database.execute(select("lm/word_totals"))
        [(tokens, mass)] = database.sql(select("lm/corpus_totals")).fetchall()
        if tokens >= MOST_TOKENS:
            raise InputError(
                f"the counts or weights add up to more than {MOST_TOKENS:,}; scale them down"
            )
        found = database.sql(select("lm/special_words")).fetchall()
        special = {word: row for word, *row in found}
        kept = pl.concat(_kept_words(database, settings, data, fixed))

    # Whatever is not kept joins <unk>.
    markers = [(word, *special[word]) for word in (BOS, EOS)]
    rest = (
        total - kept[name].sum() - special[BOS][place] - special[EOS][place]
        for place, (name, total) in enumerate((("count", tokens), ("mass", mass)))
    )
    words = pl.concat([pl.DataFrame([(UNK, *rest), *markers], kept.schema, orient="row"), kept])
    ids = pl.int_range(pl.len(), dtype=pl.Int32).alias("id")
    save_parquet(words.select(ids, "word", "count"), path, fast=True)

    unknown = words["count"][UNK_ID]
    mapped = data.was_mapped or fixed is not None or unknown > special.get(UNK, [0])[0]
    threshold = (settings.prune or [0])[0]
    pruned = int((kept["count"] <= threshold).sum()) if threshold else 0
    masses = words["mass"].to_numpy()
    ranges = plan_ranges(masses, settings.order) if settings.order > 1 else ([0], set())
    mapping = _name_of_set(kept["word"]) if mapped else None
    sizes = words.height, words.height - pruned
    return Vocabulary(path, file_checksum(path), *sizes, unknown, mapping, *ranges)


def _kept_words(
    database: Connection, settings: TrainSettings, data: TrainingData, fixed: Path | None
) -> Iterator[pl.DataFrame]:
    listed = scan_parquet(fixed).collect() if fixed else pl.DataFrame(schema={"word": pl.String})
    database.register("listed", listed.select("word").to_arrow())
    lost = database.sql(select("lm/unseen_words")).fetchall() if data.was_mapped else []
    if lost:
        raise InputError(
            f"these counts have turned {some_of([*chain(*lost)])} into <unk>, so --vocab "
            "cannot have them back; train from the corpus"
        )
    # Mapped counts list every word of their vocabulary, also one that never occurred. And a word
    # is counted where it ends an n-gram, while in an incomplete list it may only begin some.
    has_uncounted = data.was_mapped or (not data.complete and settings.order > 1)
    least = 0 if fixed or (has_uncounted and settings.min_count == 1) else settings.min_count
    limits = {"only_listed": bool(fixed), "min_count": least, "max_vocab": settings.max_vocab}
    rows = database.sql(select("lm/kept_words"), params=limits)
    yield pl.DataFrame(schema={"word": pl.String, "count": pl.Int64, "mass": pl.Int64})
    yield from map(pl.DataFrame, rows.to_arrow_reader(1 << 17))


def _name_of_set(words: pl.Series) -> str:
    hashes = np.fromiter((xxhash.xxh3_64_intdigest(word.encode()) for word in words), np.uint64)
    return f"{int(hashes.sum()):016x}"


def fixed_vocabulary(
    settings: TrainSettings, tokenizer: Tokenizer, scratch: Path
) -> tuple[Path | None, list[str]]:
    """A file of the words, and warnings.

    A listed word that the tokenizer never gives is cut as it would be in the text. Otherwise all
    its occurrences would count as <unk>.
    """
    if not settings.vocab:
        return None, []
    lists, changed = [], [pl.Series("word", [], pl.String)]
    for item in settings.vocab:
        if kind_of(item.path):
            model = Ensemble.open(item.path)
            lists.append(model.vocabulary["word"])
            if model.tokenizer != tokenizer:
                changed.append(tokenizer.never_gives(lists[-1]))
            continue
        for source in find_sources([item], scratch):
            refuse_model_file(source)
            lists.append(read_words(source, settings.for_side_files()))
            changed.append(tokenizer.never_gives(lists[-1]))
    listed, odd = pl.concat(lists), pl.concat(changed).unique().sort()
    parts = tokenizer.cut(odd).explode(empty_as_null=False)
    words = pl.concat([listed.filter(~listed.is_in(odd.implode())), parts]).unique()
    save_parquet(words.to_frame("word"), scratch / "fixed.parquet", fast=True)
    return scratch / "fixed.parquet", _warnings(odd, tokenizer)


def _warnings(odd: pl.Series, tokenizer: Tokenizer) -> list[str]:
    lowered = tokenizer.cut(odd).list.join(" ") == odd.str.to_lowercase()
    warnings = []
    if lowered.any():
        warnings.append(
            f"{some_of(odd.filter(lowered).to_list())} of --vocab are put in lower case, as the "
            "text is; --keep-case keeps the capitals of both"
        )
    if not lowered.all():
        examples = some_of(odd.filter(~lowered).to_list())
        warnings.append(
            f"the {tokenizer.name} tokenizer cuts or changes {examples} of --vocab, so the "
            "vocabulary has their tokens instead; --tokenizer whitespace keeps them whole"
        )
    return warnings
