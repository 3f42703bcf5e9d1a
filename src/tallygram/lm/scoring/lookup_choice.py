"""Scoring windows from models' partitions, until lookup tables would be the quicker way."""

from collections.abc import Sequence
from threading import Lock

from tallygram.command.resources import VOCABULARY_BYTES_A_WORD, available_cores
from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.lookup import Lookup, Orders
from tallygram.lm.scoring.lookup_table import LookupTable, is_cached, open_table, table_bytes
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.vocabulary import Ids

# A layer takes a few megabytes.
_KEPT_LAYERS = 512
# Costs, as the number of windows that partitions score in the same time.
_LOADING_NUMBA = 2_000_000
_VISITING_A_PARTITION = 3_000
_BUILDING_AN_NGRAM, _LOADING_AN_NGRAM, _WALKING_AN_NGRAM = 0.35, 0.04, 0.15


class Lookups:
    """For the components of an ensemble. Either way gives the same bits."""

    def __init__(self, models: Sequence[StoredModel]) -> None:
        self._models, self._spent, self._opening = models, 0, Lock()
        self.by_partition = [Lookup(model, _KEPT_LAYERS) for model in models]
        self.tables: list[LookupTable] = []
        self.memory = 0  # for tables and vocabularies; a copy that is sent to a worker has none
        self.neighbours: Sequence[Lookups] = ()  # of the other models that share that memory

    def score(self, component: int, windows: Ids) -> tuple[Floats, Orders]:
        if not self.tables:
            visits = min(len(windows), len(self._models[component].layout))
            self._spent += len(windows) + visits * _VISITING_A_PARTITION
            if self._fit() and self.tables_repay(self._spent):
                self.use_tables()
        return (self.tables or self.by_partition)[component].score(windows)

    def tables_repay(self, windows: int) -> bool:
        ngrams = [sum(model.manifest["ngrams"]) for model in self._models]
        # All but a few windows reach every partition, which is then read.
        saved = windows + min(sum(ngrams) * _WALKING_AN_NGRAM, 20 * windows) - _LOADING_NUMBA
        return saved > 0 and saved > sum(
            size * (_LOADING_AN_NGRAM if is_cached(model) else _BUILDING_AN_NGRAM)
            for size, model in zip(ngrams, self._models, strict=True)
        )

    def use_tables(self, workers: int | None = None) -> bool:
        """Open the lookup tables if they fit, and say whether they do."""
        with self._opening:
            if not self.tables and self._fit():
                for lookup in self.by_partition:
                    lookup.model.require_sentence_marks()
                    lookup.forget_layers()
                self.tables = [open_table(m, workers or available_cores()) for m in self._models]
        return bool(self.tables)

    def release(self) -> None:
        """Free the tables and the partitions that were read, for another model's sake."""
        self.tables.clear()
        for lookup in self.by_partition:
            lookup.forget_layers()

    def _fit(self) -> bool:
        """Whether its tables fit beside all the vocabularies and the neighbours' open tables."""
        everyone = [self, *self.neighbours]
        words = sum(model.manifest["ngrams"][0] for each in everyone for model in each._models)
        holders = [self, *(each for each in self.neighbours if each.tables)]
        tables = sum(table_bytes(model) for each in holders for model in each._models)
        return bool(tables + words * VOCABULARY_BYTES_A_WORD <= self.memory)
