"""Writing the starter job and its inputs."""

import shlex
from importlib.resources import as_file, files

from tallygram.command.errors import InputError
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.jobs.settings import InitSettings
from tallygram.store.faults import naming_faults
from tallygram.store.files import prepare_output_file
from tallygram.store.outputs import drafting_files


def init(settings: InitSettings, runner: Runner) -> Outcome:
    with as_file(files("tallygram.configs")) as shipped:
        originals = [shipped / "demo.toml", *sorted((shipped / "demo").rglob("*.*"))]
        copies = {
            settings.folder / path.relative_to(shipped): path.read_bytes() for path in originals
        }
    for path, content in copies.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists, and is left as it is; choose another folder")
    missing = [path for path in copies if not path.exists()]
    for path in missing:
        prepare_output_file(path)
    # The job file comes last, so that it is never there without its inputs.
    with drafting_files(*reversed(missing)) as drafts:
        for path, draft in drafts.items():
            with naming_faults(path, draft):
                draft.write_bytes(copies[path])
    job = next(iter(copies))
    return Outcome(
        {"job": str(job), "files": [str(path) for path in copies]},
        [],
        notes=[f"Wrote {job} and its inputs. Run it with: tallygram run {shlex.quote(str(job))}"],
    )
