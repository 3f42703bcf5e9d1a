"""Common Crawl's WET files: web archives whose `conversion` records hold the text of pages."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, BinaryIO

import msgspec
import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.imports import require_extra
from tallygram.inputs.compression import open_bytes
from tallygram.inputs.formats.json_lines import Fields, JsonLines, Records
from tallygram.inputs.formats.unread import refuse_by_suffix
from tallygram.inputs.lines import BLOCK_BYTES, MOST_LINE_BYTES

_HEADERS = {"url": "WARC-Target-URI", "date": "WARC-Date", "id": "WARC-Record-ID"}
_RECORD_END = b"\r\n\r\n"


class WetFile(JsonLines):
    format = "wet"
    unit = "page"

    @cached_property
    def fields(self) -> Fields:
        return {name: (name,) for name in ("text", *_HEADERS)}

    def _whole_batches(self, wanted: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        for numbers, pages in self.records():
            texts = pl.Series([msgspec.json.encode(page).decode() for page in pages])
            frame = self._frame(wanted, numbers, pages)
            yield frame.with_columns(record=texts)

    def records(self, size: int = BLOCK_BYTES) -> Iterator[Records]:
        numbers, pages, held = [], [], 0
        for number, (headers, content) in enumerate(self._conversions(), 1):
            try:
                text = content.decode(self.reading.encoding or "utf-8")
            except UnicodeError:
                self.reject(number, "invalid bytes", "its bytes are no text; check --encoding")
                continue
            numbers.append(number)
            pages.append({"text": text} | {k: headers.get_header(v) for k, v in _HEADERS.items()})
            held += len(content)
            if held >= size:
                yield numbers, pages
                numbers, pages, held = [], [], 0
        if pages:
            yield numbers, pages

    def _conversions(self) -> Iterator[tuple[Any, bytes]]:
        """The headers and the content of each page."""
        require_extra("wet", f"reading {self.source.name}", "warcio")
        from warcio.exceptions import ArchiveLoadFailed
        from warcio.recordloader import ArcWarcRecordLoader

        # warcio's own iterator takes a file that was cut short for a whole one.
        loader, pages = ArcWarcRecordLoader(), 0
        with open_bytes(self.source) as stream:
            while first_line := _next_filled_line(stream):
                try:
                    record = loader.parse_record_stream(stream, first_line, "warc", True)
                except ArchiveLoadFailed:
                    raise self._broken(pages) from None
                if record.rec_type in ("request", "response", "resource", "revisit"):
                    refuse_by_suffix(self.source.name, "warc")
                if record.length is None or record.length > MOST_LINE_BYTES:
                    raise self._broken(pages)
                content = stream.read(record.length)
                if stream.read(len(_RECORD_END)) != _RECORD_END:
                    raise self._broken(pages)
                if record.rec_type == "conversion":
                    pages += 1
                    yield record.rec_headers, content

    def _broken(self, pages: int) -> InputError:
        return InputError(
            f"{self.source.name} is a truncated or damaged WET file, after {pages:,} whole "
            "page(s); fetch it again"
        )


def _next_filled_line(stream: BinaryIO) -> bytes:
    while (line := stream.readline(1 << 16)).isspace():
        pass
    return line
