"""Deciding the format of each side, which the other sides' files can help to settle."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tallygram.command.errors import InputError
from tallygram.evaluation.settings.shared import EvalSettings
from tallygram.evaluation.sides.side import Side
from tallygram.inputs.formats import format_suffix, open_table
from tallygram.inputs.formats.grid import Grid
from tallygram.inputs.formats.plain import PlainText
from tallygram.inputs.formats.table import Table
from tallygram.inputs.formats.transcripts import Speakers
from tallygram.inputs.line_keys import LineKeys, line_keys, share_their_keys
from tallygram.inputs.sources import Source
from tallygram.text.markup import without_model_marks


def open_side(source: Source, role: str, settings: EvalSettings, otherwise: type[Table]) -> Table:
    if role == "slices" and settings.lists_speakers:
        return Speakers(source, settings)
    # --input-format covers sides that may differ, so it leaves a file named as JSON alone.
    shared = settings.input_format
    if shared in ("kaldi", "text", "conll", "trn") and format_suffix(source) in ("json", "jsonl"):
        shared = None
    if shared in ("kaldi", "trn") and role == "slices" and format_suffix(source) in ("csv", "tsv"):
        shared = None
    chosen = {"gold": settings.gold_format, "pred": settings.pred_format}.get(role) or shared
    return open_table(source, replace(settings, input_format=chosen), otherwise)


def settle_headers(sides: Sequence[Side]) -> None:
    """Exempt from --no-header a side that plainly has a header, if another side has none."""
    grids = [s for s in sides if isinstance(s.table, Grid) and s.table.reading.no_header]
    headed = [side for side in grids if _with_header(side.table).names_its_columns()]
    if len(headed) == len(grids):
        return
    for side in headed:
        if not (side.named_column or "").isdigit():
            side.tables = [_with_header(table) for table in side.tables]


def settle_plain_files(sides: Sequence[Side]) -> None:
    """Look for ids on plain lines, which must pair the rows and must not be scored."""
    plain = [
        s for s in sides if isinstance(s.table, PlainText) and not s.table.reading.input_format
    ]
    if any(line.startswith("__label__") for side in plain for line in first_lines_of(side)[:1]):
        return  # fastText's labels
    # A model's mark, such as <end_of_turn>, can make a line's last word look like an id.
    texts = (without_model_marks(pl.Series(first_lines_of(s), dtype=pl.String)) for s in plain)
    samples = [line_keys(lines.to_list()) for lines in texts]
    # Ids are of use only if the other sides can have them too.
    usable = all(len(side.table.columns) > 1 for side in sides if side not in plain)
    for found in zip(*samples, strict=True):
        # A recogniser may have heard nothing, so a side can be ids alone.
        with_text = any(keys.label_texts for keys in found)
        if with_text and usable and found[0].format and all(keys.are_certain for keys in found):
            for side in plain:
                side.tables = [found[0].format(each.source, each.reading) for each in side.tables]
            return
        on_all = with_text and all(keys.are_likely for keys in found)
        if found[0].lines == 1:
            on_all = on_all and not found[0].are_numbers and len({k.ids[0] for k in found}) == 1
        for side, keys in zip(plain, found, strict=True):
            alone = keys.are_likely and keys.label_texts and keys.lines > 1 + 2 * keys.are_numbers
            if on_all or alone or share_their_keys(found):
                raise _may_have_ids(side, keys, "input" if on_all or not alone else side.role)


def first_lines_of(side: Side) -> list[str]:
    assert isinstance(side.table, PlainText)
    return side.table.first_lines


def _with_header(table: Table) -> Grid:
    assert isinstance(table, Grid)
    return type(table)(table.source, replace(table.reading, no_header=False))


def _may_have_ids(side: Side, keys: LineKeys, whose: str) -> InputError:
    format = keys.format.format if keys.format else "csv with --no-header and --id"
    return InputError(
        f"{side.shown}: its lines seem to carry ids, such as {(keys.ids or keys.fields)[0]!r}; "
        f"pass --{whose}-format {format} if those are ids, or --{whose}-format text if they belong "
        "to the text"
    )
