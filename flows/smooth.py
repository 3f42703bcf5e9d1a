"""Smoothing a stored model's counts again, which is training on those counts."""

from tallygram.config.models import Estimation, SmoothSettings, TrainSettings
from tallygram.config.options import SettingsError, as_flag
from tallygram.config.values import Input
from tallygram.flows.outcomes.outcome import Outcome
from tallygram.flows.running.runner import Runner
from tallygram.flows.train import train
from tallygram.store.folders import read_manifest


def smooth(settings: SmoothSettings, runner: Runner) -> Outcome:
    order = settings.order or read_manifest(settings.model, "model")["settings"]["order"]
    shared = {name: getattr(settings, name) for name in Estimation.declarations()}
    training = TrainSettings(inputs=(Input(str(settings.model)),), order=order, **shared)
    if problems := list(training.conflicts(as_flag)):
        raise SettingsError(problems)
    return train(training, runner)
