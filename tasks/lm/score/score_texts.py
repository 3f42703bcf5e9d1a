"""Scoring with a neural model or a KenLM file, which take texts as they are."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tallygram.lm.scoring.kenlm_scorer import KenlmScorer
from tallygram.lm.scoring.scorer import TextScorer
from tallygram.lm.scoring.scores import perplexity
from tallygram.store.table_files import load_frame, save_frame
from tallygram.tasks.lm.score.excerpts import WORST_LINES

# Enough to sort into batches of like lengths, and few enough that progress shows.
_TEXTS_A_TASK = 1000
_SHOWN_CHARACTERS = 600

LINE_COLUMNS = ("file", "line", "tokens", "oov", "log10_prob", "perplexity")
WITH_PERPLEXITY = perplexity(pl.col("log10_prob"), pl.col("tokens")).alias("perplexity")


@dataclass(frozen=True)
class TextBlock:
    path: Path
    size: int
    lines_before: int = 0  # added to its own line numbers

    @classmethod
    def save(cls, path: Path, texts: pl.Series, chosen: pl.Series | None) -> "TextBlock | None":
        """The `chosen` texts that are not blank, each with its number from 1."""
        rows = texts.to_frame("text").with_columns(line=pl.int_range(1, pl.len() + 1))
        rows = rows.filter(pl.col("text").str.contains(r"\S"), True if chosen is None else chosen)
        if rows.is_empty():
            return None
        save_frame(path, rows)
        return cls(path, rows.height)

    def parts(self) -> list[tuple["TextBlock", int]]:
        return [(self, start) for start in range(0, self.size, _TEXTS_A_TASK)]


def score_texts(scorer: TextScorer, part: tuple[TextBlock, int]) -> pl.DataFrame:
    """A row for each text that has tokens. Only the worst keep their `text`, for a report."""
    block, start = part
    rows, text = load_frame(block.path).slice(start, _TEXTS_A_TASK), pl.col("text")
    rows = rows.hstack(scorer.rows(rows["text"])).filter(pl.col("tokens") > 0)
    among_worst = WITH_PERPLEXITY.rank("ordinal", descending=True) <= WORST_LINES
    # An n-gram model also predicts the newline that ends a text.
    newline = int(isinstance(scorer, KenlmScorer))
    return rows.with_columns(
        WITH_PERPLEXITY,
        pl.col("line") + block.lines_before,
        file=pl.lit(""),
        bytes=text.str.len_bytes().cast(pl.Int64) + newline,
        text=pl.when(among_worst).then(text.str.head(_SHOWN_CHARACTERS)),
    )
