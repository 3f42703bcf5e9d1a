"""What a mistyped command or flag most likely meant."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from tallygram.command.options import as_flag
from tallygram.command.table import COMMANDS, TASK_WORDS

# difflib's usual 0.6 pairs unrelated words, and a wrong suggestion is worse than none.
_LIKENESS = 0.7


def command_mistake(words: Sequence[str]) -> str:
    """Describe the first words of a command line, which name no command."""
    first, *rest = words
    kinds = [name for name in COMMANDS if name.startswith(f"{first} ")]
    wrong = rest[0] if kinds else first
    meanings: dict[str, list[str]] = {}
    for name in kinds or COMMANDS:
        for word in (*name.split(), *TASK_WORDS.get(name, "").split()):
            meanings.setdefault(word, []).append(name)
    if not kinds:
        meanings |= {"eval": ["eval"], "evaluate": ["eval"]}
        meanings |= {"help": ["--help"], "version": ["--version"]}
    nearest = _nearest(wrong, meanings)
    problem = f"there is no command {f'{first} {wrong}' if kinds else wrong!r}"
    if nearest:
        meant = " or ".join(f"`tallygram {name}`" for name in meanings[nearest])
        return f"{problem}; did you mean {meant}?"
    if kinds:
        return f"{problem}; choose from {', '.join(kinds)}"
    return f"{problem}; see `tallygram --help`"


def flag_mistake(command: str, arguments: Sequence[str]) -> str | None:
    """Describe the first flag that the command lacks, if there is one."""
    declared = COMMANDS[command].settings.declarations()
    spelled = {name.replace("_", "-"): name for name in [*declared, "json", "help"]}
    for argument in arguments:
        flag = argument.partition("=")[0]
        if argument in ("--", "-h", "--help"):
            break
        if not flag.startswith("-") or " " in argument:  # as for argparse, a value
            continue
        word = flag.lstrip("-")
        # argparse would read -order as -o rder.
        lacks_a_dash = flag == f"-{word}" and len(word) > 1 and word in spelled
        if not (flag.startswith("--") or lacks_a_dash):
            continue
        problem = f"{command} has no flag {flag}"
        if not (nearest := _nearest(word, spelled)):
            return f"{problem}; see `tallygram {command} --help`"
        name = spelled[nearest]
        if name in declared and declared[name].positional:
            return f"{problem}; give {declared[name].metavar} without one"
        if flag != as_flag(name):
            return f"{problem}; did you mean {as_flag(name)}?"
    return None


def _nearest(wrong: str, known: Collection[str]) -> str | None:
    """The word itself, or else the shortest that it begins, or else one spelled much like it."""
    wrong = wrong.lower()
    if wrong in known:
        return wrong
    begun = sorted((word for word in known if len(wrong) > 2 and word.startswith(wrong)), key=len)
    return next(iter(begun or get_close_matches(wrong, known, 1, _LIKENESS)), None)
