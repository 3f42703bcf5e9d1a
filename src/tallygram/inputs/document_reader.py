"""A corpus file as batches of documents. Unlike sentences, an empty one is kept."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from tallygram.inputs.columns import as_text, scalars, tidied, with_ids
from tallygram.inputs.records import Wanted
from tallygram.inputs.shards import Shard, checked_texts
from tallygram.inputs.skips import Skip
from tallygram.settings.shared import TextReading


@dataclass(frozen=True)
class DocumentReader:
    reading: TextReading
    extras: Mapping[str, Wanted] = field(default_factory=dict)
    whole_files: bool = False
    with_records: bool = False
    any_ids: bool = False  # whether ids are only shown, so that a missing one is no fault

    def batches(self, shard: Shard, skips: list[Skip]) -> Iterator[pl.DataFrame]:
        """Frames of `line`, `text`, those `extras` that the file has, and perhaps `record`."""
        rows = self._rows(shard, skips)
        if not self.whole_files:
            return rows
        text = "\n".join(batch["text"].str.join("\n").item() for batch in rows)
        return iter([pl.DataFrame({"line": [1], "text": text, "id": shard.source.name})])

    def _rows(self, shard: Shard, skips: list[Skip]) -> Iterator[pl.DataFrame]:
        if shard.column is None:
            return
        table = shard.open(self.reading)
        extras = {} if self.whole_files else self.extras
        found = {name: own for name, wanted in extras.items() if (own := wanted.find(table))}
        read = table.whole_batches if self.with_records else table.batches
        for batch in read({"text": shard.column, **found}):
            if not batch["text"].dtype.is_nested():  # no text is an empty document, and so is kept
                batch = batch.with_columns(
                    as_text(table, shard.column, batch["text"]).fill_null("")
                )
            batch = checked_texts(table, shard.column, batch)
            if "id" in found and self.any_ids:
                ids = as_text(table, found["id"], batch["id"])
                batch = batch.with_columns(ids if ids.dtype == pl.String else ids.list.join(" "))
            elif "id" in found:
                batch = with_ids(table, batch, {"id": found["id"]})
            if "group" in found:
                batch = batch.with_columns(tidied(scalars(table, found["group"], batch["group"])))
            if batch.height:
                yield batch
        skips.extend(table.skips)
