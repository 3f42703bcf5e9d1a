"""Showing and clearing the cache."""

from tallygram.command.inspection import CacheSettings
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.store.cache import AREAS, area_size, cache_folder, clear_cache


def cache(settings: CacheSettings, runner: Runner) -> Outcome:
    in_use = settings.action == "clear" and not clear_cache()
    sizes = {name: area_size(name) for name in AREAS}
    rows = [(AREAS[name], entries, size) for name, (entries, size) in sizes.items()]
    return Outcome(
        {"folder": str(cache_folder()), "bytes": sum(size for _, size in sizes.values())},
        [PrintedTable(f"Cache in {cache_folder()}", ["holds", "entries", "bytes"], rows)],
        warnings=["a running command uses part of the cache, which stays"] if in_use else [],
    )
