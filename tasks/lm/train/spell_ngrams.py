"""Writing a model's n-grams with their words spelled out, as ARPA or as a table."""

import gzip
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.lm.arpa.lines import arpa_lines
from tallygram.lm.arpa.note import tokenizer_note
from tallygram.lm.counting import provenance
from tallygram.lm.counting.partitions import target_windows
from tallygram.lm.counting.provenance import Provenance
from tallygram.lm.model_tables import ngrams_file, word_columns
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.settings.making import ExportSettings
from tallygram.lm.smoothing.backoffs import require_backoff
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import BOS_ID, Ids
from tallygram.store.arrays import Array
from tallygram.store.faults import naming_faults
from tallygram.store.files import replacing
from tallygram.store.table_files import save_parquet
from tallygram.tasks.lm.train.shuffle import Exchange, Partition, Sizes, received
from tallygram.text.settings import SUBWORDS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Each batch of lines is compressed alone, since both formats allow streams to be concatenated.
_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda data: gzip.compress(data, compresslevel=3, mtime=0),
    ".zst": zstd.compress,
}
# ARPA's way to write a probability of 0.
_LOG10_ZERO = -99.0


@dataclass(frozen=True)
class ArpaSection:
    model: StoredModel
    order: int
    folder: Path
    suffix: str

    @property
    def exchange(self) -> Exchange:
        return Exchange(self.model, self.folder)


def check_arpa_export(model: StoredModel, settings: ExportSettings) -> list[str]:
    """Refuse a model that ARPA would give other figures. Returns warnings."""
    require_backoff(model, "ARPA cannot express", "export to .parquet or .tsv, or ")
    if "<UNK>" in model.vocabulary["word"] and not settings.force:
        raise InputError(
            "<UNK> is an ordinary word in this model, but KenLM would read it as <unk>; if it "
            "stands for unknown words, write <unk> in the corpus and train again, or else pass "
            "--force for a tool that tells the two apart"
        )
    warnings = []
    if not 2 <= model.order <= 6:
        warnings.append(
            f"stock KenLM loads only orders 2 to 6, and this model has order {model.order}"
        )
    if settings.output.suffix.lower() == ".zst":
        warnings.append("KenLM does not load .zst files; for it, export to .arpa or .arpa.gz")
    if model.settings["tokenizer"].startswith(SUBWORDS):
        warnings.append(
            "its words are pieces, and ARPA does not hold the tokenizer's file; cut text with that "
            "before another tool scores it, and give it to `import` as --tokenizer-file"
        )
    return warnings


def shuffle_by_last_word(section: ArpaSection, work: tuple[int, int]) -> Sizes:
    """An n-gram's backoff lies in the partition of its last word, so send it there."""
    ids, log10_prob = _ngrams(section.model, section.order, work[1])
    return section.exchange.send_as_contexts(work[0], ids, log10_prob, compiled=True)


def spell_arpa(section: ArpaSection, work: int | Partition) -> Path:
    """The highest order is spelled from the model's partitions, and others from inboxes."""
    inbox = work if isinstance(work, Partition) else None
    partition = work.start[0] if isinstance(work, Partition) else work
    path = section.folder / f"{partition}.lines"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        for ids, *numbers in _arpa_rows(section, partition, inbox):
            ids, spellings = np.ascontiguousarray(ids), section.model.spellings
            text = arpa_lines(ids, np.column_stack(numbers), *spellings)
            file.write(_packed(text.data, section.suffix))
    return path


def _arpa_rows(
    section: ArpaSection, partition: int, inbox: Partition | None
) -> Iterator[tuple[Array, ...]]:
    """Batches of ids, log10 probabilities and, below the highest order, log10 backoffs."""
    model, size = section.model, target_windows(section.model.order)
    if inbox is None:
        ids, log10_prob = _ngrams(model, section.order, partition)
        for start in range(0, len(ids), size):
            yield ids[start : start + size], log10_prob[start : start + size]
        return
    for ids, log10_prob in received(inbox, model.order):
        rows, backoffs = Lookup(model, compiled=True).context_rows(partition, ids)
        yield ids, log10_prob, _log10(pl.Series(np.append(backoffs, 1)[rows]))


def _packed(data: bytes | memoryview, suffix: str) -> bytes | memoryview:
    return _PACKERS[suffix](bytes(data)) if suffix in _PACKERS else data


def append_section(section: ArpaSection, files: Sequence[Path], target: Path, draft: Path) -> None:
    """Append an order's lines: the first after the header, the last before the end mark."""
    counts = enumerate(section.model.manifest["ngrams"], 1)
    header = tokenizer_note(section.model.tokenizer) + "\\data\\\n"
    header += "".join(f"ngram {n}={count}\n" for n, count in counts)
    with naming_faults(target, draft), draft.open("ab") as arpa:
        if section.order == 1:
            arpa.write(_packed(header.encode(), section.suffix))
        arpa.write(_packed(f"\n\\{section.order}-grams:\n".encode(), section.suffix))
        for file in files:
            with file.open("rb") as lines:
                shutil.copyfileobj(lines, arpa, 1 << 20)
            file.unlink()
        if section.order == section.model.order:
            arpa.write(_packed(b"\n\\end\\\n", section.suffix))
    shutil.rmtree(section.folder)


def spell_table(model: StoredModel, folder: Path, work: tuple[int, int]) -> Path:
    order, partition = work
    words = word_columns(order)
    columns = [*words, "prob", "count"] if model.has_counts else [*words, "prob"]
    rows = model.read(ngrams_file(order, partition), columns)
    # The first row says what the counts can be trusted for.
    first = (pl.int_range(pl.len()) == 0) & (order == 1)
    note = pl.lit(str(Provenance.of_model(model.manifest)))
    table = rows.with_columns(pl.col("prob").cast(pl.Float64), n=order).select(
        "n",
        _spelled(model, rows.select(words).to_numpy()),
        pl.col("count") if model.has_counts else pl.lit(None, pl.Int64).alias("count"),
        "prob",
        pl.col("prob").log10().alias("log10_prob"),
        pl.when(first).then(note).alias(provenance.COLUMN),
    )
    path = folder / f"{order}-{partition}.parquet"
    save_parquet(table, path, fast=True)
    return path


def _ngrams(
    model: StoredModel, order: int, partition: int
) -> tuple[Ids, np.typing.NDArray[np.float32]]:
    ids, prob, _ = model.ngrams(order, partition)
    log10_prob = _log10(pl.Series(prob)).clip(max=0)
    if order == 1:
        log10_prob[BOS_ID] = 0  # as KenLM writes it
    return ids, log10_prob


def _log10(values: pl.Series) -> np.typing.NDArray[np.float32]:
    # An imported file without <unk> gave it -100, which must come back.
    logs = values.cast(pl.Float64).log10().clip(_LOG10_ZERO - 1, -_LOG10_ZERO)
    logs = logs.set(values == 0, _LOG10_ZERO)
    return logs.cast(pl.Float32).to_numpy()


def _spelled(model: StoredModel, ids: Ids) -> pl.Series:
    words = model.vocabulary["word"]
    columns = (words.gather(column.astype(np.uint32)) for column in ids.T)
    return pl.select(ngram=pl.concat_str(columns, separator=" ")).to_series()
