"""The marks on a filter's histogram, in the terminal and on the page."""

from collections.abc import Mapping


def cut_marks(group: Mapping[str, float], least: float, greatest: float) -> dict[str, float]:
    """From a row of the view `cuts`, and the range of that group's scores.

    An end of the kept scores is a cut only if some document lies beyond it.
    """
    names = ["head_cut", "middle_cut"]
    if group["kept"] and least < group["min_kept"]:
        names.append("min_kept")
    if group["kept"] and greatest > group["max_kept"]:
        names.append("max_kept")
    return {name: group[name] for name in names}
