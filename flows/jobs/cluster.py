"""Reaching a Dask cluster, and checking that its workers can do a job's work."""

import os
from typing import Any

from tallygram.command.errors import InputError, TallygramError, some_of
from tallygram.command.imports import require_package
from tallygram.flows.jobs.prefect_setup import require_own_server
from tallygram.store.cache import cache_folder, scratch_folder


def dask_runner(scheduler: str) -> Any:
    require_package("prefect-dask", 'runner = "dask"')
    from prefect_dask.task_runners import DaskTaskRunner

    # On the embedded server, each worker would start one of its own and leave it behind.
    require_own_server('runner = "dask"')
    return DaskTaskRunner(address=scheduler)


def require_shared_cache(scheduler: str) -> None:
    """Check that every worker can use a folder that this process has just made in the cache."""
    require_package("prefect-dask", 'runner = "dask"')
    import distributed

    connect: Any = distributed.Client  # its methods have no annotations
    with scratch_folder() as folder:
        probe = os.access, str(folder), os.R_OK | os.W_OK | os.X_OK
        try:
            with connect(scheduler, set_as_default=False) as client:
                # A task waits for the first worker, and makes an adaptive cluster start one.
                client.submit(*probe, pure=False).result()
                answers = client.run(*probe)
        except OSError as error:
            raise TallygramError(
                f"the Dask cluster at {scheduler} does not answer ({error}); start it, or correct "
                "the job's scheduler"
            ) from None
    blind = sorted(worker for worker, can_use in answers.items() if not can_use)
    if blind:
        raise InputError(
            f"the cache {cache_folder()} is out of reach for the Dask worker(s) {some_of(blind)}; "
            "set TALLYGRAM_CACHE to a folder that every machine has under the same path, and run "
            "the workers as its owner"
        )
