"""Smoothing a stored model's counts again, which is training on those counts."""

from tallygram.command.options import SettingsError, as_flag
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.command.values import Input
from tallygram.flows.lm.train import train
from tallygram.lm.arpa.foreign import refuse_file_as_model
from tallygram.lm.settings.making import Estimation, SmoothSettings, TrainSettings
from tallygram.store.folders import read_manifest


def smooth(settings: SmoothSettings, runner: Runner) -> Outcome:
    refuse_file_as_model(settings.model)
    manifest = read_manifest(settings.model, "model")
    order = settings.order or manifest["settings"]["order"]
    shared = {name: getattr(settings, name) for name in Estimation.declarations()}
    if settings.smoothing == "add-delta" and not settings.vocab_size:
        shared["vocab_size"] = manifest["settings"].get("vocab_size")
    training = TrainSettings(inputs=(Input(str(settings.model)),), order=order, **shared)
    problems = list(training.conflicts(as_flag))
    if problems:
        raise SettingsError(problems)
    return train(training, runner)
