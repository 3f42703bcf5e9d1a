"""Running work on settings whose URLs are swapped for local copies."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tallygram.command.errors import TallygramError
from tallygram.command.imports import require_extra
from tallygram.command.options import Settings
from tallygram.command.urls import NOWHERE, URL_FOLDER, as_named, url_of
from tallygram.command.values import Input
from tallygram.store.cache import scratch_folder
from tallygram.store.shared_files import SharedFiles
from tallygram.store.url_names import with_urls

if TYPE_CHECKING:
    from tallygram.remote.local_copies import LocalCopies

Chosen = TypeVar("Chosen", bound=Settings)
Result = TypeVar("Result")

_TRIES = 20
_PLAIN = ("file", "shards")  # the kinds of output that have no manifest
_IN_USE: "dict[Path, LocalCopies]" = {}  # by their root


def urls_in(settings: Settings) -> list[Path]:
    paths = settings.paths_read() + [path for _, path in settings.outputs()]
    return [path for path in paths if url_of(path)]


def with_local_copies(
    settings: Chosen,
    work: Callable[[Chosen], Result],
    repeatable: bool = True,
    keeper: ExitStack | None = None,
) -> Result:
    """Fetch, work and publish; and again if another writer came between.

    With a `keeper`, the local copies last until that is closed.
    """
    urls = urls_in(settings)
    if not urls:
        return work(settings)
    _local_copies(urls[0])  # refuses a missing extra before anything imports it
    worked = False

    def attempt() -> Result:
        nonlocal worked
        if worked and not repeatable:
            raise TallygramError(
                "another writer changed the output meanwhile, and a pipe cannot be read twice; "
                "run again"
            )
        with ExitStack() as stack:
            root = stack.enter_context(scratch_folder()) / URL_FOLDER
            copies = _local_copies(urls[0], root)
            moved = {name: _moved(vars(settings)[name], root) for name in settings.declarations()}
            local = replace(settings, **moved)
            outputs = [(kind, path) for kind, path in local.outputs() if url_of(path)]
            # An Input is read as plain files, even where they are a report's.
            as_files = {item.path for item in local.inputs_named() if isinstance(item, Input)}
            for path in dict.fromkeys(filter(url_of, local.paths_read(streamed=False))):
                copies.fetch(path, defer_runs=path not in as_files)
            for path in dict.fromkeys(filter(url_of, local.paths_read(streamed=True))):
                copies.list_only(path)
            for kind, path in outputs:
                copies.prepare(kind, path)
            worked = True
            with _in_use(root, copies):
                result = work(local)
                _publish(copies, outputs, local)
            if keeper:
                keeper.push(stack.pop_all())
            return result

    try:
        return _until_settled(attempt, urls)
    except TallygramError as error:
        error.args = with_urls(error.args)
        raise


@contextmanager
def _in_use(root: Path, copies: "LocalCopies") -> Iterator[None]:
    _IN_USE[root] = copies
    try:
        yield
    except BaseException:
        copies.discard_drafts()
        raise
    finally:
        del _IN_USE[root]


def _publish(copies: "LocalCopies", outputs: list[tuple[str, Path]], local: Settings) -> None:
    outputs = outputs + [("report", path) for path in local.folders_changed() if url_of(path)]
    # A manifest first, since the work is done again if another writer replaced it.
    for kind, path in outputs:
        if kind not in _PLAIN:
            copies.publish_stored(path)
    copies.publish_together([path for kind, path in outputs if kind == "file"])


def copies_of(path: Path) -> "LocalCopies":
    """Those of the running command to which this local copy of a URL belongs."""
    return next(_IN_USE[root] for root in path.parents if root in _IN_USE)


def shared_prefix(url: Path) -> SharedFiles:
    """Files under a URL that has no local copy."""
    bucket, prefix = _local_copies(url).locate(url)
    from tallygram.remote.handles import BucketHandle, SharedPrefix

    bucket.require_credentials()
    return SharedPrefix(BucketHandle(bucket), prefix)


def objects_at(url: Path) -> list[Path]:
    """What a URL takes in, without fetching it."""
    copies = _local_copies(url)
    top = NOWHERE / copies.locate(url)[0].url
    return [top / key for key in _until_settled(lambda: copies.objects(url), [url])]


def check_output_url(url: Path) -> None:
    """Refuse a URL that lacks its library or its credentials."""
    _local_copies(url).locate(url)[0].require_credentials()


def _local_copies(url: Path, root: Path = NOWHERE) -> "LocalCopies":
    require_extra("remote", as_named(url), "obstore", "botocore")
    from tallygram.remote.local_copies import LocalCopies

    return LocalCopies(root)


def _until_settled(attempt: Callable[[], Result], urls: list[Path]) -> Result:
    from tallygram.remote.faults import Changed

    for tries in range(_TRIES):
        try:
            return attempt()
        except Changed:
            time.sleep(random.uniform(0, 0.2 * tries))  # so that rivals fall out of step
    raise TallygramError(
        f"other writers keep changing {' or '.join(map(as_named, urls))}; run again later"
    )


def _moved(value: Any, root: Path) -> Any:
    if isinstance(value, Input) and value.base == NOWHERE:
        return replace(value, base=root)
    if isinstance(value, Path) and (url := url_of(value)):
        return type(value)(root / url)
    return tuple(_moved(item, root) for item in value) if type(value) is tuple else value
