"""Finding the texts in each system's files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.values import Input
from tallygram.evaluation.sides.formats import settle_plain_files
from tallygram.evaluation.sides.logs import choose_text_column, cluster_epochs, recognize_logs
from tallygram.evaluation.sides.pairing import id_columns, unique_usual_id
from tallygram.evaluation.sides.reader import SideReader
from tallygram.evaluation.sides.side import SYSTEM, Side
from tallygram.inputs import names
from tallygram.inputs.columns import named_column, usual_column
from tallygram.inputs.formats.delimited import CsvTable
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.joined_texts import Joined, is_chat, speaker_of
from tallygram.inputs.shards import checked_texts, text_column
from tallygram.inputs.sources import find_sources, fresh_sources
from tallygram.inputs.wrapping import Wrapping, wrapping_of
from tallygram.runs.statistics.units import CLUSTER, slice_column
from tallygram.text.markup import without_model_marks
from tallygram.tracing.settings import TraceSettings

_GENERATED = (
    *names.PRED,
    *("response", "completion", "generation", "generated_text", "continuation", "reply"),
)
_ASKED = ("question", "prompt", "problem", "instruction", "query", "input")


class _TurnsOf(Joined):
    """A chat's text, without the turns of all speakers but one."""

    speaker: str

    def read(self, cells: Sequence[Any]) -> tuple[str | None, int]:
        def own(chat: list[Any]) -> list[Any]:
            # A broken turn stays, so that its record is refused.
            return [turn for turn in chat if speaker_of(turn) in (self.speaker, None)]

        return super().read([own(cell) if is_chat(cell) else cell for cell in cells])


class TextsReader(SideReader[TraceSettings]):
    value_name = "text"

    def system(self, name: str, item: Input) -> Side:
        """Open one system's files, and choose their columns."""
        settings = self.settings
        sources = find_sources([item], self.scratch)
        sources = fresh_sources(sources, settings.newest, settings.max_age)
        is_table = settings.id or settings.system_column or {*settings.text_columns} - {"text"}
        tables = [self.open(each, "pred", CsvTable if is_table else PlainText) for each in sources]
        side = Side("pred", name, [table for table in tables if table.columns])
        if not side.tables:
            raise InputError(f"{sources[0].name} is empty; give a file with some texts")
        recognize_logs(side, settings)
        settle_plain_files([side])
        for table in side.tables:
            _refuse_wrapped_lines(table)
        if not settings.pair_by_row:
            side.ids = id_columns(side.table, settings) or self._usual_id(side)
        side.value = self._text_column(side)
        if settings.system_column:
            column = named_column(side.table, settings.system_column, "--system-column")
            side.extras[SYSTEM] = column
        cluster_epochs([side], settings)
        self.settings = replace(self.settings, id_columns=self.settings.id_columns or (*side.ids,))
        return side

    def add_groups(self, side: Side, slices: Side | None) -> None:
        """Have the side read the columns of --by and --cluster that `slices` does not give."""
        wanted = {slice_column(by): (by, "--by") for by in self.settings.by}
        if self.settings.cluster:
            wanted[CLUSTER] = self.settings.cluster, "--cluster"
        for name, (column, flag) in wanted.items():
            if not (slices and name in slices.extras):
                side.extras[name] = named_column(side.table, column, flag)

    def _usual_id(self, side: Side) -> list[str]:
        if not self.settings.system_column:
            return unique_usual_id(side)
        found = usual_column(side.table, names.ID, "the id", "--id")
        return [found] if found else []

    def _text_column(self, side: Side) -> str:
        table, reading = side.table, self.settings
        if not reading.text_columns:
            choose_text_column(side, reading)
            if side.value:  # a log's response
                self._note_readings("--text-column and the column of the question", side.value)
            found = side.value or self._usual_text_column(side)
            reading = replace(reading, text_column=found)
        column = text_column(table, reading)
        assert column is not None
        if isinstance(column, Joined) and any(map(table.holds_chats, column.columns)):
            return self._turns(table, column)
        return column

    def _usual_text_column(self, side: Side) -> str | None:
        table = side.table
        if isinstance(table, PlainText):
            return None

        def usual(some: Sequence[str]) -> str | None:
            return usual_column(table, some, "the text", "--text-column")

        generated = usual(_GENERATED)
        text = "text" if "text" in table.columns else usual(names.TEXT)
        # Beside a prompt, `text` is the two together, as `generate` writes it.
        if generated and text and not table.has_column("prompt"):
            raise InputError(
                f"{side.shown} has {text!r} and {generated!r}; say which to trace, with "
                f"--text-column {text} or --text-column {generated}"
            )
        if generated:
            for asked in filter(table.has_column, (*_ASKED, *names.CHAT)):
                self._note_readings(f"--text-column {asked}", generated)
                break
            return generated
        found = text or usual(names.CHAT) or usual(names.GENERATED)
        return found or usual(["question"]) or usual(_ASKED)

    def _note_readings(self, of_items: str, column: str) -> None:
        readings = of_items, f"--text-column {column}"
        self.settings = replace(self.settings, other_readings=readings)

    def _turns(self, table: Table, joined: Joined) -> Joined:
        speaker = self.settings.turns
        if speaker == "all":
            return joined
        if speaker is None:
            cells = (cell for name in joined.columns for cell in table.nested_cells(name))
            turns = (turn for chat in filter(is_chat, cells) for turn in chat)
            is_answered = "assistant" in map(speaker_of, turns)
            speaker = "assistant" if is_answered else "user"
            if is_answered:
                readings = "--turns user", "--turns assistant"
                self.settings = replace(self.settings, other_readings=readings)
        chosen = _TurnsOf(f"{' + '.join(joined.columns)} (the {speaker}'s turns)")
        vars(chosen).update(vars(joined), speaker=speaker)
        return chosen

    def usable(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.DataFrame:
        if side.role == "slices":
            return batch.rename({"text": "value"})
        return checked_texts(table, side.value, batch)

    def values(self, side: Side, table: Table, batch: pl.DataFrame) -> pl.Series:
        # Padding would count as words, and thin out the copied ones.
        return without_model_marks(batch["text"])


def _refuse_wrapped_lines(table: Table) -> None:
    """Each line's end would cut a copy short."""
    if not isinstance(table, PlainText) or table.reading.input_format:
        return
    if wrapping_of(table.opening) in (Wrapping.PARTIAL, Wrapping.THROUGHOUT):
        raise InputError(
            f"{table.source.name} seems to be prose that is wrapped at a margin; put each text on "
            "one line or in a record, or pass --input-format text if each line is a text"
        )
