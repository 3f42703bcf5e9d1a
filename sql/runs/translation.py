"""The views that are counted from BLEU's words whenever they are read."""

from typing import TYPE_CHECKING

from tallygram.sql.engine import Connection, open_database, select
from tallygram.sql.views import Views, create_view

if TYPE_CHECKING:
    import polars as pl


def word_views() -> Views:
    return {name: select(f"evaluation/{name}") for name in ("ngram_gains", "word_f1")}


def add_word_views(
    database: Connection, words: "pl.LazyFrame", comparisons: "pl.LazyFrame"
) -> None:
    """Make the views over these rows of `bleu_words` and `comparisons`."""
    database.register("bleu_words", words.collect().to_arrow())
    database.register("comparisons", comparisons.collect().to_arrow())
    for name, query in word_views().items():
        database.execute(create_view(name, query))


def read_word_view(view: str, words: "pl.LazyFrame", comparisons: "pl.LazyFrame") -> "pl.DataFrame":
    with open_database() as database:
        add_word_views(database, words, comparisons)
        rows: pl.DataFrame = database.table(view).pl()
    return rows
