"""The stages that make a model of probabilities alone: from ARPA, a mixture, or pruning."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tallygram.command.runner import Runner, in_batches
from tallygram.flows.lm.stages.shuffling import finish_shuffle
from tallygram.lm.counting.partitions import Layout, plan_ranges, target_windows
from tallygram.lm.scoring.ensemble import Ensemble
from tallygram.lm.smoothing.backoffs import require_backoff
from tallygram.lm.stored_model import StoredModel, write_tokenizer
from tallygram.store.listing import Listing
from tallygram.tasks.lm.train.mixtures import Flattening, ask_part, weigh_ngrams
from tallygram.tasks.lm.train.publish_model import table_facts
from tallygram.tasks.lm.train.shuffle import Exchange, Partition, Routing, Sizes
from tallygram.tasks.lm.train.write_entries import (
    EntryFile,
    EntryWriter,
    Uncounted,
    fit_backoffs,
    shuffle_entries,
    write_partition,
    write_unigrams,
)


def write_model(
    model: Uncounted, entries: Sequence[EntryFile], tables: Path, scratch: Path, runner: Runner
) -> StoredModel:
    """Shuffle the entries to partitions, and write each one's tables. It is not yet published."""
    order, masses = model.order, np.zeros(len(model.words), np.int64)
    for file in entries:
        masses[file.words] += file.masses
    ranges = plan_ranges(masses, order) if order > 1 else ([0], set())
    routing = Routing(scratch / "shuffled", (), *ranges)
    batches = in_batches(entries, lambda file: file.masses.sum(), 4 * target_windows(order))
    work = [(number, [file.path for file in batch]) for number, batch in enumerate(batches or [[]])]
    sizes = runner.map("shuffle", partial(shuffle_entries, order, routing), work)
    partitions = finish_shuffle(routing, sizes, order, len(masses), runner)
    layout = Layout(partition.start for partition in partitions)
    files = write_unigrams(model, tables) | write_tokenizer(model.tokenizer, tables)
    writer = EntryWriter(order, model.precision, model.summed, layout, tables)
    for written in runner.map("write", partial(write_partition, writer), partitions):
        files |= written
    facts = model.facts() | table_facts(order, layout, files)
    return StoredModel(tables, facts, Listing(tables, files), None)


def with_fitted_backoffs(model: StoredModel, runner: Runner) -> StoredModel:
    for order in range(2, model.order + 1):
        task = partial(fit_backoffs, model, order)
        written = runner.map(f"backoffs {order}", task, model.partitions_with(order))
        model = model.with_files({name: file for files in written for name, file in files.items()})
    return model


def delivered(
    exchange: Exchange, sizes: list[Sizes], runner: Runner, compiled: bool = False
) -> list[Partition]:
    """An inbox for each of the model's partitions."""
    order, words = exchange.model.order, exchange.model.manifest["ngrams"][0]
    return finish_shuffle(exchange.routing, sizes, order, words, runner, compiled)


def as_one_model(ensemble: Ensemble, scratch: Path, runner: Runner) -> StoredModel:
    """A mixture is flattened, and any other model is itself."""
    first, *others = ensemble.components
    return flattened(ensemble, scratch / "static", runner) if others else first.model


def flattened(ensemble: Ensemble, scratch: Path, runner: Runner) -> StoredModel:
    """Static interpolation: every n-gram of any part, with the mixture's probability of it."""
    parts = [component.model for component in ensemble.components]
    for part in parts:
        require_backoff(part, "one backoff model cannot hold a part smoothed with")
    plan, entries = Flattening(ensemble, scratch), []
    sources = [
        (number, order, partition)
        for number, part in enumerate(parts)
        for order in range(2, part.order + 1)
        for partition in part.partitions_with(order)
    ]
    if sources:
        for number in range(len(parts)):
            sizes = runner.map("ask", partial(ask_part, plan, number), [*enumerate(sources)])
            inboxes = delivered(plan.exchange(number), sizes, runner)
            for files in runner.map("weigh", partial(weigh_ngrams, plan, number), inboxes):
                entries += files
    words, unigrams = ensemble.vocabulary["word"], ensemble.distribution([])
    model = Uncounted(ensemble.order, words, unigrams, ensemble.tokenizer, "static", summed=True)
    written = write_model(model, entries, scratch / "tables", scratch, runner)
    return with_fitted_backoffs(written, runner)


def flattening_warnings(ensemble: Ensemble) -> list[str]:
    shares = zip(ensemble.components, ensemble.unknown_shares, strict=True)
    return [
        f"{part.name} shares its <unk> with the words that it lacks, which one backoff model holds "
        "only roughly; score the result, or train the parts with one --vocab and mix them again"
        for part, share in shares
        if share < 1
    ]
