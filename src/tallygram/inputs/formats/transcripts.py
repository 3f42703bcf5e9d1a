"""Speech transcripts, with an id on each line: Kaldi's `id text` and sclite's `text (id)`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import polars as pl

from tallygram.inputs.formats.table import Table, numbered


class Transcripts(Table):
    layout: ClassVar[str]
    pattern: ClassVar[str]
    # What a line lacks if it does not match.
    needed = "id"

    @property
    def own_columns(self) -> list[str]:
        return ["id", "text"]

    def own_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        problem = f"the line has no {self.needed}; write it as `{self.layout}`"
        for block in self.blocks():
            rows = numbered(block.lines().str.strip_chars(" \t").to_frame("all"), block.first_line)
            rows = rows.filter(pl.col("all") != "")
            rows = rows.with_columns(pl.col("all").str.extract_groups(self.pattern)).unnest("all")
            rows = self.without(rows, rows["id"].is_null(), f"no {self.needed}", lambda _: problem)
            yield rows.select("line", **wanted)


class KaldiText(Transcripts):
    format = "kaldi"
    layout = "id text"
    pattern = r"^(?<id>[^ \t]+)[ \t]*(?<text>.*)$"


class Speakers(KaldiText):
    """Kaldi's utt2spk."""

    layout, needed = "id speaker", "speaker"
    pattern = r"^(?<id>[^ \t]+)[ \t]+(?<speaker>.+)$"

    @property
    def own_columns(self) -> list[str]:
        return ["id", "speaker"]


class TrnText(Transcripts):
    format = "trn"
    layout = "text (id)"
    # Recognisers such as Sphinx write a score after the id.
    pattern = r"^(?<text>.*?)[ \t]*\((?<id>[^() \t]+)(?: -?[0-9.]+)?\)$"
