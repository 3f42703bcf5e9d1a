"""The folders that `count` and `vectors` wrote, opened for reading."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.imports import require_package
from tallygram.command.options import suggestion
from tallygram.command.resources import Resources
from tallygram.corpus.bags import Bagger
from tallygram.corpus.settings.vectors import Likeness
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.corpus.views import count_views, vector_views
from tallygram.sql.engine import Connection, select
from tallygram.sql.views import create_view, names_of
from tallygram.sql.working import frame_of, working_database
from tallygram.store.folders import COUNTS, VECTOR_SET
from tallygram.store.table_sets import StoredFolder, stored_facts
from tallygram.text.tokenizers import tokenizer_of


class Counts(StoredFolder):
    """N-grams as text, with their counts in each source."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__(folder, COUNTS)
        self._views = count_views(self.manifest, self._folder)

    def info(self) -> dict[str, Any]:
        """Settings, sizes and views, as `tallygram info --json` prints them."""
        parquet = str(self.listing.folder / "counts")
        facts = stored_facts(self.manifest)
        return {"kind": COUNTS, **facts, "parquet": parquet, "views": names_of(self._views)}

    def table(self, view: str) -> pl.DataFrame:
        names = names_of(self._views)
        if view not in names:
            raise InputError(f"{self._folder} has no {view!r}; {suggestion(view, names)}")
        self.listing.verify()
        with connect_with(self._views, {}) as database, explained(f"reading {view}"):
            return frame_of(database, select("corpus/sorted_view"), view=view)


class VectorSet(StoredFolder):
    """Bags of terms, and with a rank also document and word vectors."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__(folder, VECTOR_SET)
        self.listing.verify()
        self._views = vector_views(self.manifest, self._folder)

    def info(self) -> dict[str, Any]:
        """Settings, sizes and views, as `tallygram info --json` prints them."""
        return {"kind": VECTOR_SET, **stored_facts(self.manifest), "views": list(self._views)}

    def table(self, view: str) -> pl.DataFrame:
        if view not in self._views:
            raise InputError(f"{self._folder} has no {view!r}; {suggestion(view, self._views)}")
        with self._database(Resources()) as database:
            return frame_of(database, select("corpus/sorted_view"), view=view)

    def matrix(self) -> Any:
        """A SciPy CSR array of weights. Row `document` - 1 and column `term_id` hold a cell."""
        require_package("scipy", "a sparse matrix")
        from scipy.sparse import csr_array

        with self._database(Resources()) as database:
            cells = frame_of(database, select("corpus/matrix_cells"))
        rows, columns, weights = (column.to_numpy() for column in cells)
        width = self.manifest["settings"]["hash_size"] or self.manifest["terms"]
        return csr_array((weights, (rows, columns)), (self.manifest["documents"], width))

    def nearest(self, **settings: Any) -> pl.DataFrame:
        """The `k` documents most like a `document` or `text`, or the words most like a `word`."""
        resources = Resources.parse({key: settings.pop(key, None) for key in ("memory", "workers")})
        how = Likeness.parse(settings)
        made = self.manifest["settings"]
        space = "dense" if made["rank"] else "sparse"
        with self._database(resources) as database:
            if how.word is not None:
                what, own = "words", self._term_id(database, how.word)
            else:
                what, own = "documents", self._ask_for_documents(database, how)
            return frame_of(database, select(f"corpus/nearest_{space}_{what}"), own=own, k=how.k)

    def _term_id(self, database: Connection, word: str) -> int:
        if self.manifest["settings"]["hash_size"]:
            raise InputError(f"{self._folder} is hashed, and has no words; use a vocabulary")
        [words] = tokenizer_of(self.manifest["settings"]).cut_each(pl.Series([word]))
        found = frame_of(database, select("corpus/term_by_spelling"), term=" ".join(words))
        if found.is_empty():
            raise InputError(
                f"{word!r} is not a term of {self._folder}; its view `terms` lists them"
            )
        return int(found.item())

    def _ask_for_documents(self, database: Connection, how: Likeness) -> int:
        """Make the table `asked` of `term_id, weight`. Returns the document's number, or 0."""
        own = 0
        if how.text is not None:
            asked = self._bag_of(database, how.text)
        else:
            found = frame_of(database, select("corpus/documents_by_id"), id=how.document)
            if found.height != 1:
                raise InputError(
                    f"{found.height:,} documents have the id {how.document!r}; the view "
                    "`documents` lists the ids, and --text takes the text itself"
                )
            own = found["document"].item()
            asked = frame_of(database, select("corpus/document_cells"), own=own)
        if asked.is_empty():
            raise InputError(
                f"none of its words is a term of {self._folder}, so nothing is like it"
            )
        database.register("asked", asked.select("term_id", "weight").to_arrow())
        return own

    def _bag_of(self, database: Connection, text: str) -> pl.DataFrame:
        made = self.manifest["settings"]
        bag = Bagger(tokenizer_of(made), made["ngrams"], made["hash_size"])(pl.Series([text]))
        key = "term_id" if made["hash_size"] else "term"
        counts = pl.DataFrame({key: bag.terms.gather(bag.columns), "own": np.array(bag.counts)})
        database.register("counts", counts.to_arrow())
        query = "corpus/text_hashes" if made["hash_size"] else "corpus/text_terms"
        known = frame_of(database, select(query))
        idf = pl.col("idf").fill_null(np.log(self.manifest["documents"] + 1) + 1)
        factor = idf if made["weighting"] == "tfidf" else 1.0
        return known.with_columns(weight=pl.col("own") * factor)

    @contextmanager
    def _database(self, resources: Resources) -> Iterator[Connection]:
        with working_database(resources, f"reading {self._folder}") as database:
            for view in self._views.items():
                database.execute(create_view(*view))
            if self.manifest["settings"].get("method") == "cbow":
                database.execute(create_view("singular_values", select("corpus/unit_scales")))
            yield database
