"""Reaching a Dask cluster, and checking that its workers can do a job's work."""

import os
import tempfile
from pathlib import Path
from typing import Any

from tallygram.command.errors import InputError, TallygramError, some_of
from tallygram.command.imports import require_package
from tallygram.command.urls import url_of
from tallygram.flows.jobs.prefect_setup import require_own_server
from tallygram.jobs.job_file import Job
from tallygram.jobs.settings import JobSettings
from tallygram.store.cache import cache_folder, scratch_folder


def dask_runner(scheduler: str) -> Any:
    require_package("prefect-dask", 'runner = "dask"')
    from prefect_dask.task_runners import DaskTaskRunner

    # On the embedded server, each worker would start one of its own and leave it behind.
    require_own_server('runner = "dask"')
    return DaskTaskRunner(address=scheduler)


def check_cluster(job: Job) -> None:
    """Check that every worker can use the folders that the job's steps share with them."""
    assert job.dask_scheduler
    scratch = JobSettings.parse({"scratch": job.scratch}, job.path.parent).scratch
    needing = [step.name for step in job.steps if not (scratch and step.settings.streamed)]
    if needing:
        with scratch_folder() as folder:
            blind = _workers_without(job.dask_scheduler, folder)
        if blind:
            cure = "and run the workers as its owner"
            if all(step.settings.streamed for step in job.steps):
                cure += '; or give the job a scratch = "s3://BUCKET/PREFIX"'
            elif scratch:
                cure += f"; scratch serves cleaning alone, and not {some_of(needing)}"
            raise InputError(
                f"the cache {cache_folder()} is out of reach for the Dask worker(s) "
                f"{some_of(blind)}; set TALLYGRAM_CACHE to a folder that every machine has under "
                f"the same path, {cure}"
            )
    if scratch and url_of(scratch):
        _workers_without(job.dask_scheduler, Path("/"))  # to learn whether the cluster answers
    elif scratch:
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch.absolute()) as probe:
            blind = _workers_without(job.dask_scheduler, Path(probe))
        if blind:
            raise InputError(
                f"the scratch folder {scratch} is out of reach for the Dask worker(s) "
                f"{some_of(blind)}; choose one that every machine has under the same path, or a URL"
            )


def _workers_without(scheduler: str, folder: Path) -> list[str]:
    """Those that cannot use a folder which this process has just made."""
    require_package("prefect-dask", 'runner = "dask"')
    import distributed

    connect: Any = distributed.Client  # its methods have no annotations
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
    return sorted(worker for worker, can_use in answers.items() if not can_use)
