"""Importing an ARPA file: parse, shuffle, write, publish."""

from functools import partial

from tallygram.display.folder_outcome import model_outcome
from tallygram.display.outcome import Outcome
from tallygram.errors import InputError
from tallygram.flows.stages.shuffling import finish_shuffle
from tallygram.inputs.sources import find_sources
from tallygram.lm.arpa_reader import ArpaReader
from tallygram.lm.partitions import Layout
from tallygram.running.runner import Runner
from tallygram.settings.models import ImportSettings
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import drafting
from tallygram.tasks.train.parse_arpa import (
    imported_facts,
    parse_arpa,
    shuffle_entries,
    write_imported,
    write_unigrams,
)
from tallygram.tasks.train.publish_model import publish, table_facts
from tallygram.tasks.train.shuffle import Dealing
from tallygram.text.tokenizers import tokenizer_of


def import_arpa(settings: ImportSettings, runner: Runner) -> Outcome:
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        source, *others = find_sources([settings.arpa], scratch)
        if others:
            raise InputError(f"{settings.arpa.pattern} names several files; import one at a time")
        reader = ArpaReader(source, settings.encoding)
        arpa = runner.call("parse", parse_arpa, reader, scratch / "parsed")
        dealing = Dealing(scratch / "shuffled", (), *arpa.ranges)
        sizes = runner.map("shuffle", partial(shuffle_entries, arpa, dealing), range(arpa.batches))
        partitions = finish_shuffle(dealing, sizes, arpa.order, arpa.words, runner)
        layout = Layout(partition.start for partition in partitions)
        files = write_unigrams(arpa, draft.tables)
        task = partial(write_imported, arpa, layout, draft.tables)
        for written in runner.map("write", task, partitions):
            files |= written
        facts = imported_facts(arpa, tokenizer_of(vars(settings)))
        manifest = publish(draft, facts | table_facts(arpa.order, layout, files), files)
    return model_outcome(settings.output, manifest)
