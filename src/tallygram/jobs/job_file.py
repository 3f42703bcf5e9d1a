"""Reading a TOML job file, and finding all its mistakes at once."""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tallygram.command.errors import InputError
from tallygram.command.options import Settings, SettingsError, suggestion
from tallygram.command.passing_faults import may_pass
from tallygram.command.table import COMMANDS
from tallygram.command.urls import as_named
from tallygram.jobs.nights import PAGE_COMMANDS, Choices, day_of, night_of, with_day, with_night
from tallygram.jobs.settings import JobSettings, Schedule
from tallygram.jobs.steps import Values, combinations, filled, placeholders, with_overrides
from tallygram.runs.settings.gates import Night

# The commands whose runs a leaderboard ranks, and their settings that name the systems.
_RANKED, _SYSTEMS = ("eval", "trace"), ("pred", "texts")


@dataclass(frozen=True)
class Step:
    name: str
    command: str
    given: dict[str, Any]  # as the file has them, with defaults and parameters filled in
    settings: Settings
    # Files that are missing, but do not keep the job from starting.
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    path: Path
    name: str
    steps: list[Step]
    schedule: Schedule | None
    dask_scheduler: str | None
    continues: bool  # after a step has failed
    params: dict[str, Any]
    declared_params: dict[str, Any]  # as the file has them, with {date} still open
    night: Night
    scratch: str | None = None  # as the file has it


# Given a step's command and well-formed values, and the earlier steps' outputs: what is wrong.
FileCheck = Callable[[str, dict[str, Any], list[Path]], Iterator[str]]


def read_job(
    path: Path, choices: Choices, check_files: FileCheck, check_cron: Callable[[str], Iterator[str]]
) -> Job:
    document = _read_toml(path)
    tables, when = document.pop("step", None), document.pop("schedule", None)
    declared, defaults = document.pop("params", {}), document.pop("defaults", {})
    if not (isinstance(declared, dict) and isinstance(defaults, dict)):
        raise InputError(f"{path}: params and defaults must be tables, begun as [params]")
    own, problems = JobSettings.parse_each(document, path.parent, str)
    schedule = _schedule(when, check_cron, problems)
    params, found = with_overrides(declared, choices.params)
    problems += found
    night = night_of(choices, schedule, problems)
    params = with_day(params, night)
    continues = own.get("on_failure") == "continue"

    steps: list[Step] = []
    promised: list[Path] = []
    writers: set[tuple[int, Path]] = set()
    chosen = _chosen(_expanded(tables, defaults, params, night, problems), choices, problems)
    last_page = max((n for n, _, command, _ in chosen if command in PAGE_COMMANDS), default=0)
    for number, name, command, written in chosen:
        kind = COMMANDS[command].settings
        given = with_night(command, written, night, params)
        if command == "leaderboard" and any(s.command.startswith(_RANKED) for s in steps):
            given = {"since": datetime.now(UTC).isoformat()} | given
        parsed, found = kind.parse_each(given, path.parent, str)
        for key in COMMANDS[command].step_needs:
            if key not in given:
                found.append(f"{key} is required, since a job's results go to files")
        missing = []
        for key, value in parsed.items():
            faults = [*check_files(command, {key: value}, promised)]
            is_nightly = kind.declarations()[key].reads and (
                key in _SYSTEMS or day_of(night) in str(value)
            )
            # A night's missing file must cost neither the other systems' results nor the page.
            has_others = key in _SYSTEMS and len(value) > 1
            if continues or has_others or (is_nightly and number < last_page):
                missing += faults
            else:
                found += faults
        promised += [parsed[key] for key in parsed if kind.declarations()[key].writes]
        for key, target in parsed.items():
            if kind.declarations()[key].writes not in (None, "report"):  # a report keeps every run
                if (number, target) in writers:
                    found.append(
                        f"each turn of for_each would replace {as_named(target)}; "
                        f"put the names of for_each into {key}, in braces"
                    )
                writers.add((number, target))
        problems += [f"step {number} ({name or command}): {problem}" for problem in found]
        if not found:
            called = name or f"{number} {command}"
            steps.append(Step(called, command, given, kind(**parsed), tuple(missing)))
    if problems:
        raise InputError(f"{path}: {SettingsError(problems)}")
    name = own.get("name", path.stem)
    scheduler, scratch = own.get("scheduler"), document.get("scratch")
    return Job(path, name, steps, schedule, scheduler, continues, params, declared, night, scratch)


def _schedule(
    when: Any, check_cron: Callable[[str], Iterator[str]], problems: list[str]
) -> Schedule | None:
    if when is None:
        return None
    if not isinstance(when, dict):
        example = '{ cron = "0 3 * * *", timezone = "UTC" }'
        problems.append(f"schedule must be a table, such as {example}")
        return None
    timing, found = Schedule.parse_each(when, Path(), str)
    if timing.get("cron") is not None:
        found += check_cron(timing["cron"])
    problems += [f"schedule: {problem}" for problem in found]
    return Schedule(**timing)


# A step's number in the file, its name if it has one, its command, and its keys.
_Written = tuple[int, str | None, str, Values]


def _expanded(
    tables: Any, defaults: Values, params: Values, night: Night, problems: list[str]
) -> list[_Written]:
    if not isinstance(tables, list) or not tables or not all(isinstance(t, dict) for t in tables):
        problems.append(
            'there are no steps; begin each with [[step]] and a line like run = "train"'
        )
        return []
    runnable = [name for name, known in COMMANDS.items() if known.is_step]
    defaults = {key.replace("-", "_"): value for key, value in defaults.items()}
    if night.label:
        defaults.pop("label", None)
    day = day_of(night)
    loops = [table.get("for_each") for table in tables]
    looped = {name for each in loops if isinstance(each, dict) for name in each}
    steps: list[_Written] = []
    for number, table in enumerate(tables, 1):
        try:
            for names in combinations(table.get("for_each", {}), params, day):
                known_names = {"date": day} | params | names
                given = filled({k: v for k, v in table.items() if k != "for_each"}, known_names)
                command, name = given.pop("run", None), given.pop("name", None)
                if command not in runnable:
                    wrong = "run is required" if command is None else f"cannot run {command!r}"
                    raise ValueError(f"{wrong}; {suggestion(str(command), runnable)}")
                if not isinstance(name, str | None) or name == "":
                    raise ValueError(f"name must be text, not {name!r}")
                written = {key.replace("-", "_") for key in given}
                open_keys = COMMANDS[command].settings.declarations().keys() - written
                # A default such as "out/{task}" is for the steps that have a task.
                absent = looped - known_names.keys()
                usable = {k: v for k, v in defaults.items() if not placeholders(v) & absent}
                shared = ({"task": name} if name else {}) | filled(usable, known_names)
                given |= {key: value for key, value in shared.items() if key in open_keys}
                unnamed = " ".join(map(str, [number, command, *names.values()])) if names else None
                steps.append((number, name or unnamed, command, given))
        except ValueError as error:
            problems.append(f"step {number}: {error}")
    known = {key for _, _, command, _ in steps for key in COMMANDS[command].settings.declarations()}
    if steps:
        for key in defaults.keys() - known:
            advice = suggestion(key, sorted(known))
            problems.append(f"defaults: no step has the setting {key}; {advice}")
    for name, times in Counter(name for _, name, _, _ in steps if name).items():
        if times > 1:
            problems.append(f"{times} steps are called {name!r}; give each its own name")
    return steps


def _chosen(steps: list[_Written], choices: Choices, problems: list[str]) -> list[_Written]:
    def matches(step: _Written, wanted: str) -> bool:
        number, name, command, _ = step
        called = name or f"{number} {command}"
        return wanted in (str(number), called, name or command) or fnmatchcase(called, wanted)

    for wanted in choices.only:
        if steps and not any(matches(step, wanted) for step in steps):
            names = [name or str(number) for number, name, _, _ in steps]
            problems.append(f"no step is called {wanted!r}; {suggestion(wanted, names)}")
    return [s for s in steps if not choices.only or any(matches(s, each) for each in choices.only)]


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        if may_pass(error):
            raise
        raise InputError(
            f"cannot read {path}: {error.strerror}; `tallygram init` writes a starter job"
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not valid UTF-8; save the job as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
