"""The macros of an index, which call its searches as functions."""

from collections.abc import Callable
from typing import Any

from tallygram.corpus.index.stored_index import Index
from tallygram.sql.engine import select
from tallygram.sql.views import Function, Macro, Views


def index_macros(index: Index) -> Views:
    def ngram(phrase: str) -> dict[str, Any]:
        words, count = index.cut(phrase)[0], index.count(phrase)
        rate = count * 1e6 / index.manifest["words"]
        return {"n": len(words), "ngram": " ".join(words), "count": count, "per_million": rate}

    def following(phrase: str) -> list[dict[str, Any]]:
        return index.following(phrase).to_dicts()

    searches: list[tuple[Callable[[str], Any], str]] = [
        (ngram, "struct(n integer, ngram varchar, count bigint, per_million double)"),
        (following, "struct(word varchar, count bigint, probability double)[]"),
    ]
    macros: Views = {}
    for search, returns in searches:
        name = search.__name__
        # Functions belong to no schema, and several indexes may be attached.
        function = Function(f"tallygram_{name}_{id(index):x}", search, returns)
        query = select(f"corpus/index/{name}").format(function=function.name)
        macros[Macro(f"{name}(phrase)", function)] = query
    return macros
