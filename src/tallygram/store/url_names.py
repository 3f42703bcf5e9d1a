"""Putting URLs back into texts that name their local copies."""

import re
from dataclasses import is_dataclass, replace
from typing import Any

from tallygram.command.urls import URL_FOLDER
from tallygram.store.cache import cache_folder


def with_urls(value: Any) -> Any:
    """For a text, and for the texts in lists, dicts and dataclasses."""
    if isinstance(value, str) and URL_FOLDER in value:
        # The cache's own path may hold spaces.
        root = rf"(?:{re.escape(str(cache_folder()))})?(?:/[^/\s]+)*"
        return re.sub(rf"{root}/{URL_FOLDER}/(\w+):/+", r"\1://", value)
    if isinstance(value, dict):
        return {with_urls(key): with_urls(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(with_urls, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **with_urls(vars(value)))
    return value
