"""Training a model. A runner's `map` and `call` run tasks, in this process or through Prefect."""

from pathlib import Path

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner, memory_warnings
from tallygram.flows.lm.stages.training import (
    count,
    fingerprint_inputs,
    number_words,
    shuffle,
    smooth,
    tokenize,
    tokenize_held_out,
)
from tallygram.inputs.tokenizer_files import read_tokenizer
from tallygram.lm.output.folder import model_outcome
from tallygram.lm.settings.making import TrainSettings
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import Draft, Manifest, drafting
from tallygram.tasks.lm.train.in_place import refuse_losing_counts
from tallygram.tasks.lm.train.number_words import fixed_vocabulary
from tallygram.tasks.lm.train.publish_model import publish_trained
from tallygram.tasks.lm.train.reuse import resumable, training_key, unchanged_model


def train(settings: TrainSettings, runner: Runner) -> Outcome:
    with drafting(settings.output, "model") as draft, scratch_folder() as scratch:
        manifest = _train(settings, draft, scratch, runner)
    outcome = model_outcome(settings.output, manifest)
    outcome.warnings.extend(memory_warnings(settings, manifest["ngrams"][0]))
    return outcome


def _train(settings: TrainSettings, draft: Draft, scratch: Path, runner: Runner) -> Manifest:
    subwords = read_tokenizer(settings.tokenizer_file, scratch)
    inputs = fingerprint_inputs(settings, scratch, runner)
    key = training_key(settings, inputs.fingerprints, subwords, scratch)
    manifest = unchanged_model(draft.folder, key)
    if manifest:
        return manifest

    data = tokenize(settings, inputs, subwords, scratch, runner)
    fixed_words, warnings = fixed_vocabulary(settings, data.tokenizer, scratch)
    held_out = tokenize_held_out(settings, data.tokenizer, scratch, runner)
    with resumable(settings, data, key, runner) as (work, runner):
        vocabulary = number_words(settings, data, fixed_words, work, runner)
        refuse_losing_counts(settings, inputs.models, data, vocabulary)
        partitions = shuffle(settings, data, vocabulary, work, runner)
        counted = count(settings, data, partitions, vocabulary, work, runner)
        model = smooth(settings, data, counted, held_out, work, runner)
        return publish_trained(draft, settings, model, inputs.fingerprints, key, warnings)
