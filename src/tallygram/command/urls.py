"""Object stores' URLs, which settings hold as paths, so that they join and compare as paths do.

s3://bucket/key is the path ROOT/tallygram-urls/s3:/bucket/key. While a command runs, ROOT is its
scratch folder, and the path is a local copy of the object.
"""

import os
import re
from pathlib import Path

SCHEMES = ("s3", "gs", "az")
URL_FOLDER = "tallygram-urls"
# Nothing can be made under /dev/null, so a URL without a local copy never becomes a local folder.
NOWHERE = Path("/dev/null", URL_FOLDER)

# Python's own paths turn // into /.
_URL = re.compile(r"([a-z][a-z0-9+.-]*(?=://)|s3a?|gs|az|https?|ftp|hdfs):/+(.*)", re.I | re.S)
# A password may hold any character, even / or @, so it reaches to the last @ of the word.
_USER = re.compile(r"(?<=\w:/)(/*)(?:[^\s/:]{0,500}:\S{0,2000}|[^\s/]{1,2000})@")
_SECRET_PARAMETER = re.compile(
    r"([?&][\w-]{0,40}(?:sig|signature|token|key|secret|password|credential)=)[^\s&'\"]+", re.I
)


def without_credentials(text: str) -> str:
    """Replace the user, password and tokens of every URL in a text by ***."""
    return _SECRET_PARAMETER.sub(r"\1***", _USER.sub(r"\1***@", text))


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def url_as_path(text: str) -> Path | None:
    """A URL's path, or None for other text. A refusal omits the URL, which may hold a secret."""
    match = _URL.match(url_of(text) or text)
    if not match:
        return None
    scheme, (bucket, _, key) = match[1].lower(), match[2].partition("/")
    if scheme not in SCHEMES:
        raise ValueError(
            f"cannot be a URL that begins {scheme}://; give a local path, or a URL that begins "
            "s3://, gs:// or az://"
        )
    if not re.fullmatch(r"\w[\w.-]*", bucket, re.ASCII) or "?" in key:
        raise ValueError(
            f"must be {scheme}://BUCKET/KEY, with no user, password or ? in it; credentials come "
            "from the environment or a profile"
        )
    if {"", ".", ".."} & {*key.removesuffix("/").split("/")} and key:
        raise ValueError("must be a URL with a name between its slashes, and no . or ..")
    return NOWHERE / f"{scheme}:" / bucket / key


def url_of(path: str | os.PathLike[str]) -> str | None:
    """The URL that a path stands for, if any."""
    match = re.search(rf"/{URL_FOLDER}/({'|'.join(SCHEMES)}):/+(.*)", os.fspath(path), re.S)
    return f"{match[1]}://{match[2]}" if match else None


def as_named(path: str | os.PathLike[str]) -> str:
    """The path or URL that the user gave."""
    return url_of(path) or os.fspath(path)
