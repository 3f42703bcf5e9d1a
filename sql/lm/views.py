"""The views of a model. Its files hold word ids, and the views spell them out."""

import re
from pathlib import Path
from typing import Any

from tallygram.sql.engine import literal, read_parquet, select
from tallygram.sql.phrase_tokens import LOWER_CASE, TOKENS
from tallygram.sql.views import Macro, Views
from tallygram.text.scripts import INVISIBLE


def model_views(manifest: dict[str, Any], folder: Path = Path()) -> Views:
    tables = folder / manifest["tables"]
    order = manifest["settings"]["order"]
    if "components" in manifest:
        names = ("vocab", "components")
        return {name: f"from {read_parquet(tables, f'{name}.parquet')}" for name in names}
    counted = manifest["counts"] != "absent"
    backoff = "stored.backoff" if manifest["backs_off"] else "null"
    views = {"vocab": select("lm/vocab").format(stored=read_parquet(tables, "vocab.parquet"))}
    for table, highest in (("ngrams", order), ("contexts", order - 1)):
        for n in range(1, highest + 1):
            places = range(1, n + 1)
            views[f"{table}_{n}"] = select(f"lm/{table}_n").format(
                words=", ".join(f"v{i}.word as w{i}" for i in places),
                backoff=backoff,
                count="stored.count" if counted else "null",
                total="stored.total" if counted else "null",
                stored=read_parquet(tables, *_files_of(manifest, f"{table}_{n}")),
                joins="\n".join(f"join vocab as v{i} on v{i}.id = stored.w{i}" for i in places),
            )
    comment, _, one_order = select("lm/ngrams").partition("\n")
    views["ngrams"] = f"{comment}\n" + "\nunion all\n".join(
        one_order.format(order=n, words=", ".join(f"w{i}" for i in range(1, n + 1)))
        for n in range(1, order + 1)
    )
    if "skipped.parquet" in manifest["files"]:
        views["skipped"] = f"from {read_parquet(tables, 'skipped.parquet')}"
    return views | _phrase_macros(manifest["settings"])


def _files_of(manifest: dict[str, Any], table: str) -> list[Path]:
    """A table's files, the largest first, since DuckDB takes every file to be like the first.

    With a small one there, it would index all the n-grams to look for one word among them.
    """
    files = {n: e for n, e in manifest["files"].items() if re.match(f"{table}/[0-9]", n)}
    largest = max(files, key=lambda name: files[name]["bytes"])
    others = (name for name in sorted(files) if name != largest and files[name].get("rows", 1))
    return [Path(name) for name in (largest, *others)]


def _phrase_macros(settings: dict[str, Any]) -> Views:
    text, token, order = "phrase", literal(r"[^ \t\n\r\x0B\x0C]+"), settings["order"]
    if settings["tokenizer"] in TOKENS:
        cased = "phrase" if settings["keep_case"] else LOWER_CASE
        text = f"nfc_normalize(regexp_replace({cased}, {literal(INVISIBLE)}, '', 'g'))"
        if settings["tokenizer"] == "speech":
            text = f"replace({text}, '’', '''')"
        in_ascii, in_any = map(literal, TOKENS[settings["tokenizer"]])
        is_ascii = "strlen(phrase) = length(phrase)"
        token = f"if({is_ascii}, {in_ascii}, {in_any})"
    words = f"regexp_extract_all({text}, {token})"
    macros = {"phrase_words(phrase)": select("lm/phrase_words").format(words=words, order=order)}
    template = select("lm/phrase")
    for name, phrase, test in (
        ("ngram", "phrase", "w{i} = {word}"),
        ("matching", "pattern", "({word} = '*' or w{i} = {word})"),
    ):
        words_of = f"main.phrase_words({phrase})"
        selects = []
        for n in range(1, order + 1):
            tests = " and ".join(test.format(i=i, word=f"{words_of}[{i}]") for i in range(1, n + 1))
            columns = ", ".join(f"w{i}" for i in range(1, n + 1))
            selects.append(template.format(order=n, phrase=phrase, words=columns, tests=tests))
        macros[f"{name}({phrase})"] = "table\n" + "\nunion all\n".join(selects)
    return {Macro(name): body for name, body in macros.items()}
