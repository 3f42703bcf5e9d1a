"""Importing an ARPA file: parse, shuffle, write, publish."""

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.flows.lm.stages.uncounted import write_model
from tallygram.inputs.sources import find_sources
from tallygram.inputs.tokenizer_files import read_tokenizer
from tallygram.lm.arpa.imported_tree import RepeatedEntry
from tallygram.lm.arpa.reader import ArpaReader
from tallygram.lm.output.folder import model_outcome
from tallygram.lm.settings.making import ImportSettings
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import drafting
from tallygram.tasks.lm.train.in_place import refuse_import_over_its_source
from tallygram.tasks.lm.train.parse_arpa import parse_arpa
from tallygram.tasks.lm.train.publish_model import publish


def import_arpa(settings: ImportSettings, runner: Runner) -> Outcome:
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        source, *others = find_sources([settings.arpa], scratch)
        if others:
            raise InputError(f"{settings.arpa.pattern} names several files; import one at a time")
        reader = ArpaReader(source, settings.encoding)
        subwords = read_tokenizer(settings.tokenizer_file, scratch)
        parsed, entries, warnings = runner.call(
            "parse", parse_arpa, settings, reader, subwords, scratch
        )
        try:
            model = write_model(parsed, entries, draft.tables, scratch, runner)
        except RepeatedEntry as repeated:
            raise reader.fault(repeated.args[0] % 2**32, "this n-gram is listed twice") from None
        refuse_import_over_its_source(settings.output, model.manifest)
        facts = {"inputs": [source.fingerprint()], "warnings": warnings}
        manifest = publish(draft, model.manifest | facts, model.listing.entries)
    return model_outcome(settings.output, manifest)
