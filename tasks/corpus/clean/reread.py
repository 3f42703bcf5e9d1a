"""Reading some documents again, for what their annotations do not hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.corpus.document_reader import DocumentReader
from tallygram.store.cache import scratch_folder
from tallygram.store.exchange import Exchange
from tallygram.tasks.corpus.clean.pieces import Block, Piece

# Given the chosen documents of a block, saves what is wanted of them in this file.
Reducer = Callable[[pl.DataFrame, Path], None]
# A piece, and the lines that are wanted of some of its blocks.
Chosen = tuple[Piece, Sequence[tuple[Block, pl.Series]]]


@dataclass(frozen=True)
class Rereading:
    reader: DocumentReader
    reducer: Reducer
    exchange: Exchange
    folder: Path


def reread_pieces(plan: Rereading, work: Sequence[Chosen]) -> None:
    with scratch_folder() as scratch:
        for piece, chosen in work:
            with piece.fetched(plan.reader.reading) as local:
                wanted = pl.concat([lines for _, lines in chosen])
                batches = plan.reader.read_again(local.shard, wanted)
                for (block, lines), batch in zip(chosen, batches, strict=True):
                    assert batch["line"].equals(lines)
                    with plan.exchange.returning(block.file_in(plan.folder), scratch) as file:
                        plan.reducer(batch, file)
