"""Charging a subword model for the text that its tokenizer has no piece for.

Such a tokenizer gives one <unk> for any length of text, and cached tokens do not keep that text.
So where any occurs, the corpus is read once more.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tallygram.flows.stages.documents import read_documents
from tallygram.flows.stages.scoring import ScoredCorpus
from tallygram.inputs.document_reader import DocumentReader
from tallygram.inputs.shards import split_lines
from tallygram.inputs.sources import Source
from tallygram.lm.scorer import NgramScorer
from tallygram.lm.scores import spelling_bits
from tallygram.running.runner import Runner
from tallygram.settings.model_use import ScoreSettings
from tallygram.store.arrays import load_array, save_arrays
from tallygram.tasks.corpus.document_blocks import Prepared
from tallygram.text.subword_codecs import codec_of
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import UNK

_FILE = "unknown-bytes.bin"


def with_unknown_pieces_spelled(
    scored: ScoredCorpus,
    scorer: NgramScorer,
    sources: Sequence[Source],
    settings: ScoreSettings,
    runner: Runner,
) -> ScoredCorpus:
    tokenizer, pieces = scorer.ensemble.tokenizer, int(scored.totals["given_as_unknown"])
    if not (pieces and isinstance(tokenizer, SubwordTokenizer)):
        return scored
    measure = partial(_save_unknown_bytes, tokenizer.content)
    documents = read_documents(sources, DocumentReader(settings), measure, scored.folder, runner)
    size = sum(load_array(block.folder / _FILE, 0).item() for block in documents.blocks)
    # Each has been charged already, as if its text were "<unk>".
    more = spelling_bits(size, pieces) - spelling_bits(len(UNK) * pieces, pieces)
    totals = scored.totals | {"spelling_bits": scored.totals["spelling_bits"] + more}
    return replace(scored, totals=totals)


def _save_unknown_bytes(tokenizer: bytes, batch: pl.DataFrame, folder: Path) -> dict[str, Prepared]:
    unknown_texts = codec_of(tokenizer).unknown_texts
    lines = split_lines(batch.select("text"))["text"].drop_nulls()
    size = sum(len(text.encode()) for line in lines for text in unknown_texts(line))
    save_arrays(folder / _FILE, [np.array([size])])
    return {}
