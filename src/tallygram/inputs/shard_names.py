"""What an input file is called in an output: its place in the folder or glob that named it.

The name is the same wherever the corpus lies, and stays so when other files join it.
"""

import glob
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from tallygram.command.values import Input
from tallygram.inputs.sources import Source, distinct_files, find_sources, printable


def named_sources(inputs: Sequence[Input], spool: Path) -> tuple[list[str], list[Source]]:
    """Folders above the named ones are added only as far as they must tell two files apart."""
    named = [(_root(item), source) for item in inputs for source in find_sources([item], spool)]
    distinct = set(map(id, distinct_files(source for _, source in named)))
    found = [(root, source) for root, source in named if id(source) in distinct]
    files = len({source.path for _, source in found})
    for above in range(max(len(source.path.parts) for _, source in found)):
        names = [_name(root, source, above) for root, source in found]
        if len({*names}) >= files:
            break
    return names, [source for _, source in found]


def _root(item: Input) -> Path | None:
    if item.pattern == "-" or item.label:
        return None
    if item.path.exists():
        return item.path.absolute() if item.path.is_dir() else item.path.absolute().parent
    plain = takewhile(lambda part: glob.escape(part) == part, Path(item.pattern).parts)
    return item.base.joinpath(*plain).absolute()


def _name(root: Path | None, source: Source, above: int) -> str:
    if root is None or not source.path.is_relative_to(root):  # memory, or a pipe's copy
        return source.name
    parts = source.path.parts[max(len(root.parts) - above, 1) :]
    return printable(Path(*(part for part in parts if part != "..")))
