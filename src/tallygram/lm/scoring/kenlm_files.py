"""Opening a file with KenLM's module, and reading its words, which the module cannot list."""

import re
import struct
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.imports import require_extra
from tallygram.command.urls import as_named
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.sources import Source
from tallygram.store.files import file_checksum

_BINARY_MARK = b"mmap lm "
# In a binary's header: whether the file ends in its words, and how many it has.
_HEADER = struct.Struct("=100x?7xQ")
# Enough to tell how a model's text was prepared.
_MOST_WORDS = 200_000
_TAIL_BYTES = 16 << 20
_LOADING = Lock()


@dataclass(frozen=True)
class LoadedKenlm:
    model: Any
    checksum: str
    words: pl.Series  # all, or very many of them


def load_kenlm(path: Path) -> LoadedKenlm:
    """A process loads each version of a file once."""
    require_extra("kenlm", f"kenlm:{as_named(path)}", "kenlm")
    if not path.is_file():
        raise InputError(
            f"{as_named(path)} is no file; after kenlm: give a KenLM binary or an ARPA file, and "
            "give a model folder without it"
        )
    status = path.stat()
    with _LOADING:
        return _loaded(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(16)
def _loaded(path: Path, version: tuple[int, ...]) -> LoadedKenlm:
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        model = kenlm.Model(str(path), config)
    except (OSError, UnicodeDecodeError) as error:  # its message may quote the file's bytes
        cause = re.sub(r"(?s).*threw \w+(?: because `.*?')?\.", "", str(error)).strip(" )\n")
        raise InputError(
            f"KenLM cannot load {as_named(path)} ({cause[:300]!a}); give a whole binary from "
            "build_binary, unpacked, or an ARPA file"
        ) from None
    with path.open("rb") as file:
        is_binary = file.read(len(_BINARY_MARK)) == _BINARY_MARK
    words = _binary_words(path) if is_binary else _arpa_words(path)
    spelled = pl.Series([word.decode(errors="replace") for word in words], dtype=pl.String)
    return LoadedKenlm(model, file_checksum(path), spelled)


def _binary_words(path: Path) -> list[bytes]:
    with path.open("rb") as file:
        has_words, count = _HEADER.unpack(file.read(_HEADER.size))
        if not has_words:
            raise InputError(
                f"{as_named(path)} does not list its words, so nothing shows how its text was "
                "tokenized; build it again without build_binary's -v, or give its ARPA file"
            )
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        # Each word ends in a zero byte. The first is <unk>, which adjoins the tables.
        return file.read().rsplit(b"\0", min(count, _MOST_WORDS))[1:-1]


def _arpa_words(path: Path) -> list[bytes]:
    with open_bytes(Source(path, as_named(path))) as stream:
        section = dropwhile(lambda line: not line.startswith(b"\\1-grams:"), stream)
        lines = takewhile(lambda line: not line.startswith(b"\\"), islice(section, 1, _MOST_WORDS))
        return [fields[1] for fields in map(bytes.split, lines) if fields[1:]]
