"""Settings of `trace`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import choice, flag, option, reads
from tallygram.command.values import Input
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.inputs.settings import TextReading


@dataclass(frozen=True, kw_only=True)
class TraceSettings(EvalSettings, TextReading):
    evaluator = "tracing.metrics:TraceEvaluator"
    naming_systems = "NAME=FILE"
    reads_system_prompts = False

    index: Path = reads("the corpus's index", values.path, positional=True, metavar="INDEX")
    texts: tuple[values.NamedInput, ...] = reads(
        "a file, folder or glob with a text in each line or record; repeat it, as NAME=INPUT, for "
        "more systems",
        values.named_source,
        positional=True,
        repeated=True,
        metavar="TEXTS",
    )
    min_words: int = option("the fewest words of a copy", values.whole_number(1, 10_000), 8)
    turns: str | None = choice(
        "whose turns of a chat to trace (default: the assistant's, if the chats have any)",
        ("assistant", "user", "all"),
        None,
    )
    allow_mismatch: bool = flag("go on although the texts are not written as the corpus is")
    by: tuple[str, ...] = option(
        "also report each value of this column apart; may be repeated",
        values.text,
        (),
        repeated=True,
        metavar="COLUMN",
    )
    slices: Input | None = reads(
        "a table with further columns for --by",
        values.source,
        None,
        in_memory="corpus",
        metavar="FILE",
    )

    # An evaluation's settings that are no flags here, since there are no gold data.
    gold: tuple[Input, ...] = ()
    pred: tuple[values.NamedInput, ...] = ()
    gold_column: str | None = None
    pred_column: tuple[str, ...] | None = None
    gold_format: str | None = None
    pred_format: str | None = None
    list_cells: str | None = None
    missing: str = "error"
    human: str | None = None
    show: tuple[str, ...] = ()

    # What the reading found, for a later `--slices`: the columns of the ids, and the flags between
    # which it chose if it took a model's words and the records also have what it was asked.
    id_columns: tuple[str, ...] = ()
    other_readings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "pred", self.texts)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(lambda name: spell("texts" if name == "pred" else name))
        for gate in self.gate:
            if gate.system and not (self.texts[1:] or self.system_column):
                yield f"the gate '{gate}' needs two systems; give each one's texts as NAME=FILE"
            if gate.metric == "copied_rate" and (gate.limit or 0) > 1:
                yield f"'{gate}' is beyond 1; a rate is a share, so write 5% as 0.05"

    def recorded(self) -> dict[str, Any]:
        found = ("missing", "id_columns", "other_readings")
        return super().recorded() | {name: getattr(self, name) for name in found}
