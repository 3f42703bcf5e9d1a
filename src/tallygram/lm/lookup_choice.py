"""Scoring windows from models' partitions, until lookup tables would be the quicker way."""

from collections.abc import Sequence
from threading import Lock

from tallygram.lm.levels import Floats
from tallygram.lm.lookup import Lookup, Orders
from tallygram.lm.lookup_table import LookupTable, is_cached, open_table, table_bytes
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.windows import Ids
from tallygram.settings.resources import available_cores, default_memory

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

    def score(self, component: int, windows: Ids) -> tuple[Floats, Orders]:
        if not self.tables:
            visits = min(len(windows), len(self._models[component].layout))
            self._spent += len(windows) + visits * _VISITING_A_PARTITION
            if self.tables_repay(self._spent):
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

    def use_tables(self, memory: int | None = None, workers: int | None = None) -> bool:
        """Whether they fit in this much memory."""
        with self._opening:
            if not self.tables:
                memory = default_memory() if memory is None else memory
                if sum(map(table_bytes, self._models)) > memory:
                    return False
                for lookup in self.by_partition:
                    lookup.model.require_sentence_marks()
                    lookup.forget_layers()
                self.tables = [open_table(m, workers or available_cores()) for m in self._models]
        return True
