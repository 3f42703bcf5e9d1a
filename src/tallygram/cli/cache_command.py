"""Showing and clearing the cache."""

from tallygram.command.inspection import CacheSettings
from tallygram.command.outcome import Outcome, PrintedTable
from tallygram.command.runner import Runner
from tallygram.store.cache import AREAS, area_size, cache_folder, clear_cache
from tallygram.store.cache_limit import SIZE_VARIABLE, size_limit


def cache(settings: CacheSettings, runner: Runner) -> Outcome:
    if settings.action == "warm":
        from tallygram.cli.warm_kernels import warm_kernels

        warm_kernels()
    in_use = settings.action == "clear" and not clear_cache()
    sizes = {name: area_size(name) for name in AREAS}
    rows = [(AREAS[name], entries, size) for name, (entries, size) in sizes.items()]
    total, limit = sum(size for _, size in sizes.values()), size_limit(cache_folder())
    return Outcome(
        {"folder": str(cache_folder()), "bytes": total, "limit": limit},
        [PrintedTable(f"Cache in {cache_folder()}", ["holds", "entries", "bytes"], rows)],
        notes=[f"Limit: {limit:,} bytes; {SIZE_VARIABLE} sets another"],
        warnings=["a running command uses part of the cache, which stays"] if in_use else [],
    )
