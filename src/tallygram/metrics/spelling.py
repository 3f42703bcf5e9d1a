"""Labels that may be one label, spelled in two ways."""

import re
import unicodedata
from collections.abc import Collection, Iterator

from tallygram.errors import some_of
from tallygram.metrics.classes import natural_order


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", label.strip())


def plain_spelling(label: str) -> str:
    """Lower case, one kind of separator, and numbers and truth values in their shortest form."""
    label = " ".join(re.split(r"[\s_]+|(?<=\w)-(?=\w)", label.casefold())).strip() or label
    if number := re.fullmatch(r"\+?(-?)0*([0-9]+?)(?:[.,]0*|([.,][0-9]*[1-9])0*)?", label):
        return number[1] + (number[2].lstrip("0") or "0") + (number[3] or "").replace(",", ".")
    return {"true": "1", "false": "0"}.get(label, label)


def spelling_warnings(gold: Collection[str], pred: Collection[str]) -> Iterator[str]:
    spellings: dict[str, list[str]] = {}
    for label in natural_order(gold):
        spellings.setdefault(plain_spelling(label), []).append(label)
    twins = [
        f"{twin!r} and {label!r}"
        for label in natural_order(pred)
        for twin in spellings.get(plain_spelling(label), ())[:2]
        if twin != label
    ]
    if twins:
        yield (
            "gold and predicted labels differ only in spelling, and count as wrong: "
            f"{'; '.join(twins[:5])}. Pass --fold spelling to treat them as one"
        )
    elif pred and not set(gold) & set(pred):
        yield (
            f"no predicted label ({some_of(natural_order(pred))}) is a gold label "
            f"({some_of(natural_order(gold))}); if they mean the same, pass --map-label FROM=TO"
        )
