"""Word vectors by CBOW with hierarchical softmax (Mikolov et al. 2013), which gensim trains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from gensim.models.word2vec import MAX_WORDS_IN_BATCH, Word2Vec
from scipy.sparse import csr_array

from tallygram.command.errors import InputError
from tallygram.command.resources import default_memory
from tallygram.corpus.bags import Bagger
from tallygram.store.arrays import load_arrays, save_arrays
from tallygram.store.table_files import load_frame, save_frame, scan_parquet
from tallygram.tasks.corpus.explore.low_rank import matrix_arrays, write_vectors
from tallygram.tasks.corpus.explore.weighing import VectorPlan, count_terms
from tallygram.tasks.corpus.read.document_blocks import DocumentBlock
from tallygram.text.tokens import Tokens

# For each word: gensim's two matrices and our wider copies, and its place in the Huffman tree.
_BYTES_A_DIMENSION, _BYTES_A_WORD = 24, 1000


def count_and_keep_tokens(bagger: Bagger, batch: pl.DataFrame, folder: Path) -> None:
    tokens, _ = bagger.tokenizer.encode(batch["text"])
    save_frame(folder / "words.bin", tokens.words.to_frame())
    save_arrays(folder / "tokens.bin", [tokens.ids, tokens.lengths])
    count_terms(bagger, batch, folder)


@dataclass
class _Documents:
    """Each document's words that are terms, read a block at a time on every pass."""

    blocks: Sequence[DocumentBlock]
    terms: pl.Series
    # gensim reads in a thread, and would wait for ever if that died.
    fault: Exception | None = None

    def __iter__(self) -> Iterator[list[str]]:
        try:
            yield from self.sentences()
        except Exception as error:
            self.fault = error

    def sentences(self) -> Iterator[list[str]]:
        for block in self.blocks:
            yield from self._of_block(block.folder)

    def _of_block(self, folder: Path) -> Iterator[list[str]]:
        words = load_frame(folder / "words.bin").to_series()
        tokens = Tokens(words, *load_arrays(folder / "tokens.bin"))
        tokens = tokens.keep(words.is_in(self.terms.implode()).to_numpy()[tokens.ids])
        spelled, ends = np.array(words.to_list(), object)[tokens.ids], np.cumsum(tokens.lengths)
        for start, end in zip((ends - tokens.lengths).tolist(), ends.tolist(), strict=True):
            # gensim silently ignores the rest of a longer sentence.
            for first in range(start, end, MAX_WORDS_IN_BATCH):
                yield spelled[first : min(first + MAX_WORDS_IN_BATCH, end)].tolist()


def train_cbow(plan: VectorPlan, blocks: Sequence[DocumentBlock], rank: int) -> None:
    """Write the words' vectors, and each document's weighted sum of them."""
    settings, terms = plan.settings, scan_parquet(plan.file("terms")).collect()
    if (terms["count"] > 0).sum() < 2:
        raise InputError("--method cbow needs two or more distinct words; give more text")
    needed = terms.height * (rank * _BYTES_A_DIMENSION + _BYTES_A_WORD) / 0.75
    if needed > (settings.memory or default_memory()):
        raise InputError(
            f"--rank {rank} on {terms.height:,} words takes about {needed / 1e6:,.0f} MB; raise "
            "--memory, or keep fewer words with --min-documents or --max-vocab"
        )
    documents = _Documents(blocks, terms["term"])
    model = Word2Vec(
        vector_size=rank,
        window=settings.window,
        epochs=settings.epochs,
        seed=settings.seed,
        min_count=1,
        sg=0,
        hs=1,
        negative=0,
        workers=1,  # with more, the result depends on timing
    )
    model.build_vocab(documents.sentences())
    model.train(documents, total_examples=model.corpus_count, epochs=model.epochs)
    if documents.fault:
        raise documents.fault
    vectors = np.zeros((terms.height, rank))
    occurs = (terms["count"] > 0).to_numpy()
    vectors[occurs] = model.wv[terms["term"].filter(occurs).to_list()]
    matrices = (
        csr_array(tuple(matrix_arrays(plan, n, block, terms["term_id"])), (block.size, len(terms)))
        for n, block in enumerate(blocks)
    )
    sums = (matrix @ vectors for matrix in matrices)
    write_vectors(plan, terms.select("term_id", "term"), vectors, sums)
