"""Formats that tallygram does not read, and that would give wrong figures if taken as lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tallygram.command.errors import InputError

_TIME = r"[0-9]+(?:\.[0-9]+)?"
_RECORDING = r"\S+\s+\w{1,2}"  # and its channel
_CLOCK = r"(?:[0-9]+:)?[0-9]{1,2}:[0-9]{2}[.,][0-9]{1,3}"
_TO_TRANSCRIPTS = "lines of `id text`, one for each utterance"
_TO_LINES = "plain text with a sentence or segment on each line"
_TO_DOCUMENTS = "JSON Lines with a `text` for each document"
_LINE_CHARACTERS = 300


@dataclass(frozen=True)
class UnreadFormat:
    called: str
    convert_to: str
    suffixes: tuple[str, ...] = ()  # only those that plain text never has
    opening: str | None = None  # a pattern for the start of the file, less its blank lines
    every_line: str | None = None  # a pattern for each line that is no comment

    def fits(self, opening: str, lines: Sequence[str]) -> bool:
        if self.opening:
            return bool(re.match(self.opening, opening))
        pattern = self.every_line
        return bool(pattern and lines and all(map(re.compile(pattern).match, lines)))


_FORMATS = (
    UnreadFormat(
        "a web archive (WARC, WAT or ARC)",
        f"{_TO_DOCUMENTS}, as datatrove can (a WET file is read, if its name ends in .wet)",
        ("warc", "wat"),
        opening=r"WARC/[01]\.[0-9]+\n|filedesc://",
    ),
    UnreadFormat(
        "a list of speaker turns (RTTM)",
        "a table with a header",
        ("rttm",),
        every_line=rf"(?:SPEAKER|LEXEME|SPKR-INFO)\s+{_RECORDING}\s+(?:{_TIME}|<NA>)\s",
    ),
    UnreadFormat(
        "a list of timed words (CTM)",
        _TO_TRANSCRIPTS,
        ("ctm",),
        every_line=rf"(?![0-9.]+\s[-0-9.e\s]*$){_RECORDING}\s+{_TIME}\s+[0-9]*\.[0-9]+\s+\S+"
        r"(?:\s+(?:[-0-9.e]+|NA)(?:\s+\S+){0,2})?$",
    ),
    UnreadFormat(
        "a list of timed segments (STM)",
        _TO_TRANSCRIPTS,
        ("stm",),
        every_line=rf"(?![0-9.]+\s[-0-9.e\s]*$){_RECORDING}\s+\S+\s+{_TIME}\s+[0-9]+\.[0-9]+(?:\s|$)",
    ),
    UnreadFormat(
        "a file of subtitles (SRT, WebVTT or the like)",
        f"{_TO_LINES}, without the times",
        ("srt", "vtt", "sbv", "ttml"),
        opening=rf"WEBVTT\b|\[Script Info\]|(?:.*\n)?\[?{_CLOCK}(?: *--> *|,){_CLOCK}",
    ),
    UnreadFormat(
        "a Praat TextGrid", _TO_TRANSCRIPTS, ("textgrid",), opening=r'File type = "ooTextFile'
    ),
    UnreadFormat("an HTK label file (MLF)", _TO_TRANSCRIPTS, opening="#!MLF!#"),
    UnreadFormat(
        "a CHAT transcript", _TO_TRANSCRIPTS, opening=r"@UTF8\n@|@Begin\n@(?:Lang|Participants)"
    ),
    UnreadFormat(
        "a web page (HTML)",
        f"its text alone, or {_TO_DOCUMENTS}, as trafilatura can",
        ("html", "htm", "xhtml"),
        opening=r"(?i)<!doctype html|<html[\s>]",
    ),
    UnreadFormat(
        "an XML or SGML file",
        f"{_TO_LINES}, or {_TO_DOCUMENTS}",
        ("xml", "sgm", "sgml", "tmx", "xlf", "xliff", "tei", "eaf", "trs"),
        opening=r"(?i)<\?xml\s|<!doctype\s|<doc>\n|"
        r"<(?:srcset|refset|tstset|mteval|tmx|xliff|tei|mediawiki)[\s>]|<(?:doc|seg) \w*id=",
    ),
    UnreadFormat("a PDF file", "plain text, as pdftotext can", ("pdf",), opening=r"%PDF-[12]\."),
    UnreadFormat(
        "a word processor's or e-book file",
        "plain text, as pandoc can",
        ("rtf", "docx", "odt", "epub"),
        opening=r"\{\\rtf1",
    ),
    UnreadFormat(
        "a file of e-mail",
        _TO_DOCUMENTS,
        ("mbox", "eml"),
        opening=r"From \S+ +\w{3} \w{3} +[0-9]+ [0-9:]{5}.*\n[\w-]+: ",
    ),
    UnreadFormat(
        "a gettext catalogue (PO)", _TO_LINES, opening=r'(?:#.*\n)*msgid ".*\n(?:".*\n)*msg'
    ),
    UnreadFormat("a file of corrections (M2)", _TO_LINES, opening=r"(?:S .*\n)+A [-0-9 ]+\|\|\|"),
    UnreadFormat(
        "a file of parse trees",
        _TO_LINES,
        ("mrg",),
        opening=r"\((?:ROOT|TOP)?\s*\((?:S\w*|NP)\s+\(",
    ),
    UnreadFormat("a Weka table (ARFF)", "CSV", ("arff",), opening=r"(?i)(?:%.*\n)*@relation\s"),
    UnreadFormat("a Jupyter notebook", _TO_DOCUMENTS, ("ipynb",)),
    UnreadFormat("an archive of several files", "a folder, by unpacking it", ("tar", "tgz", "7z")),
    UnreadFormat(
        "a Git LFS pointer",
        "the data itself, with `git lfs pull`",
        opening=r"version https://git-lfs\.",
    ),
)
_BY_SUFFIX = {suffix: format for format in _FORMATS for suffix in format.suffixes}


def refuse_by_suffix(name: str, suffix: str) -> None:
    if suffix in _BY_SUFFIX:
        raise _refusal(name, _BY_SUFFIX[suffix])


def refuse_by_content(name: str, first_lines: Sequence[str]) -> None:
    """Stop at a file whose first lines, less the blank ones, show one of these formats."""
    lines = [line[:_LINE_CHARACTERS].strip() for line in first_lines]
    opening = "\n".join(lines) + "\n"
    uncommented = [line for line in lines if not line.startswith(";;")]
    for format in _FORMATS:
        if format.fits(opening, uncommented):
            raise _refusal(name, format)


def _refusal(name: str, format: UnreadFormat) -> InputError:
    return InputError(
        f"{name} is {format.called}, which tallygram does not read; convert it to "
        f"{format.convert_to}, or pass --input-format text to take each line as it stands"
    )
