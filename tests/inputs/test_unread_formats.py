"""Formats that are not read are refused by name, and never cut into lines."""

import gzip

import pytest
from helpers import write

SAMPLES = {
    "warc": ("WARC", "WARC/1.0\r\nWARC-Type: conversion\r\n\r\nRye grows.\r\n"),
    "ctm": ("CTM", ";; by hand\nrec A 0.5 0.25 rye 0.9\nrec A 0.75 0.5 grows 1.0\n"),
    "stm": ("STM", "rec 1 ann 0.5 1.25 <o,f0,female> rye grows\nrec 1 bo 2.0 3.5 so it does\n"),
    "rttm": ("RTTM", "SPEAKER rec 1 0.5 0.75 <NA> <NA> ann <NA> <NA>\n"),
    "srt": ("subtitles", "\ufeff1\r\n00:00:01,000 --> 00:00:02,500\r\nRye grows.\r\n"),
    "vtt": ("subtitles", "WEBVTT\n\n00:01.000 --> 00:02.500\nRye grows.\n"),
    "TextGrid": ("TextGrid", 'File type = "ooTextFile"\nObject class = "TextGrid"\n'),
    "sgm": ("SGML", '<refset setid="t">\n<seg id="1">Rye grows.</seg>\n</refset>\n'),
    "html": ("HTML", "<!DOCTYPE html>\n<p>Rye grows.</p>\n"),
    "rtf": ("pandoc", "{\\rtf1\\ansi Rye grows.}\n"),
    "mbox": ("e-mail", "From ann@example.org Mon Jan  1 10:00:00 2024\nSubject: Rye\n"),
    "mrg": ("parse trees", "( (S\n  (NP (NN Rye)) (VP (VBZ grows))))\n"),
}


@pytest.mark.parametrize("suffix", SAMPLES)
def test_known_by_name_or_by_content(cli, suffix):
    called, content = SAMPLES[suffix]
    by_name = write(f"a.{suffix}.gz", gzip.compress(b"rye grows\n"))
    for file in (by_name, write("a.txt", content)):
        assert called in cli.refused("peek", file)
        assert cli.json("peek", file, "--input-format", "text")["format"] == "text"


@pytest.mark.parametrize(
    "command", ["train a -o m", "dedup a", "eval text --gold a --pred a --metrics wer"]
)
def test_every_kind_of_command_refuses_and_can_be_overruled(cli, command):
    write("a", SAMPLES["ctm"][1])
    assert "`id text`" in cli.refused(*command.split())
    cli.ok(*command.split(), "--input-format", "text")


@pytest.mark.parametrize(
    "content",
    ["0.1 0.2 0.3 0.2 0.2\n", "1 0 0.5 0.25 0.25\n", "<s> rye </s>\n", "WARC files are large\n"],
)
def test_lines_that_resemble_one_are_text(cli, content):
    assert cli.json("peek", write("a.txt", content))["format"] == "text"
