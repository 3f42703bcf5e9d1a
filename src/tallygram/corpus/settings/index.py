"""Settings of `index`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tallygram.command import values
from tallygram.command.options import choice, column_option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.corpus.settings.shared import Wording, fold_option
from tallygram.inputs.settings import CorpusReading
from tallygram.lm.settings.making import Subwords
from tallygram.text.settings import TOKENIZERS


@dataclass(frozen=True, kw_only=True)
class IndexSettings(Subwords, Resources, CorpusReading):
    inputs: tuple[Input, ...] = reads(
        "the corpus: files, folders, globs, or - for standard input; or without -o, a model",
        values.source,
        (),
        positional=True,
        repeated=True,
        metavar="INPUT",
        in_memory="corpus",
    )
    output: Path | None = writes(
        "corpus-index", "the folder to write", None, short="-o", metavar="INDEX"
    )
    model: Path | None = reads(
        "build this model's lookup table, for quick scoring", values.path, None, metavar="MODEL"
    )
    tokenizer: str = choice(Wording.declarations()["tokenizer"].help, TOKENIZERS, "unicode")
    keep_case: bool = Wording.declared("keep_case")
    fold: str | None = fold_option("straight and curly quotes")
    id: str | None = column_option("the column that names each record (default: a usual name)")

    def named_columns(self) -> list[str]:
        return super().named_columns() + ([self.id] if self.id else [])

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if bool(self.inputs) == bool(self.model) or (self.model and self.output):
            yield f"give either a corpus and {spell('output')}, or a model alone"
        elif not self.output:
            for name in filter(self.is_set, ("tokenizer", "tokenizer_file", "keep_case", "id")):
                yield f"{spell(name)} is for the index of a corpus, which needs {spell('output')}"
