"""A mixture as one model: each part is asked for its probability of every part's n-grams."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tallygram.lm.arpa.imported_tree import entries
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.scoring.lookup import Lookup
from tallygram.lm.vocabulary import NO_WORD, Ids
from tallygram.tasks.lm.train.shuffle import Exchange, Partition, Sizes, received
from tallygram.tasks.lm.train.write_entries import EntryFile


@dataclass(frozen=True)
class Flattening:
    ensemble: Ensemble
    folder: Path

    def exchange(self, part: int) -> Exchange:
        return Exchange(self.ensemble.components[part].model, self.folder / f"asked-{part}")


def ask_part(plan: Flattening, asked: int, work: tuple[int, tuple[int, int, int]]) -> Sizes:
    """Send one part's n-grams, of one order and partition, to be looked up in the part `asked`."""
    number, (source, order, partition) = work
    ensemble = plan.ensemble
    model = ensemble.components[source].model
    ids, _, context = model.ngrams(order, partition)
    ids = ensemble.joint_ids(source)[ids]
    ngrams = [ids]
    if model.settings["smoothing"] == "imported":
        # ARPA writes a backoff beside its context's own n-gram, which such a file may lack.
        contexts = ids[np.diff(context, prepend=-1) != 0]
        ngrams += [contexts[:, :length] for length in range(2, order)]
    windows = np.concatenate([_padded(each, ensemble.order) for each in ngrams])
    no_values = np.zeros(len(windows), np.float32)
    own = ensemble.own_windows(asked, windows)
    return plan.exchange(asked).send(number, windows, no_values, own)


def weigh_ngrams(plan: Flattening, part: int, inbox: Partition) -> list[EntryFile]:
    """Entries with the part's weighted probabilities."""
    ensemble, partition, files = plan.ensemble, inbox.start[0], list[EntryFile]()
    component = ensemble.components[part]
    lookup = Lookup(component.model, component.model.order)
    for windows, _ in received(inbox, ensemble.order):
        own = ensemble.own_windows(part, windows)
        prob = ensemble.shared_out(part, lookup.score_partition(partition, own)[0], own[:, -1])
        parts = np.full(len(prob), part, np.int32)
        rows = entries(windows, component.weight * prob, parts, ensemble.order, as_contexts=False)
        files.append(EntryFile.save(plan.folder / f"{part}-{partition}-{len(files)}.bin", rows))
    return files


def _padded(ids: Ids, width: int) -> Ids:
    return np.pad(ids, ((0, 0), (width - ids.shape[1], 0)), constant_values=NO_WORD)
