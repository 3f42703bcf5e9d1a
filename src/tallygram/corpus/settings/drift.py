"""Settings of `drift`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tallygram.command import values
from tallygram.command.options import choice, flag, option, reads, writes
from tallygram.corpus.settings.shared import DocumentReading, Wording, ngram_lengths_option
from tallygram.inputs.settings import CorpusReading
from tallygram.lm.settings.neural import ModelName, NeuralUse, any_model
from tallygram.runs.settings.gates import Gating


@dataclass(frozen=True, kw_only=True)
class DriftSettings(NeuralUse, DocumentReading, CorpusReading, Wording, Gating):
    corpora: tuple[values.NamedInput, ...] = reads(
        "files, folders or globs, each perhaps as NAME=INPUT; the first is the baseline",
        values.named_source,
        positional=True,
        repeated=True,
        metavar="CORPUS",
        in_memory="corpus",
    )
    output: Path | None = writes("report", "the report folder to add this run to", None, short="-o")
    model: ModelName | None = reads(
        "also compare the documents' perplexities under this model",
        any_model,
        None,
        metavar="MODEL",
    )
    each_file: bool = flag("make each file a corpus of its own")
    last: int | None = option(
        "of those files, take the N last changed, the oldest first",
        values.whole_number(2),
        None,
        metavar="N",
    )
    ngrams: tuple[int, ...] = ngram_lengths_option((1, 2))
    k: int = option(
        "changed n-grams to list for each corpus and length", values.whole_number(1), 20
    )
    linkage: str = choice(
        "the distance between clusters", ("average", "complete", "single", "ward"), "average"
    )

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.last and not self.each_file:
            yield f"{spell('last')} needs {spell('each_file')}"
        if self.newest and self.each_file:
            yield f"with {spell('each_file')}, use {spell('last')} in place of {spell('newest')}"
        if len(self.corpora) < 2 and not self.each_file:
            yield f"give two or more corpora, or {spell('each_file')}"
        for gate in self.gate:
            if gate.metric == "perplexity_wasserstein" and not self.model:
                yield f"'{gate}' needs {spell('model')}"
            if gate.limit is None:
                yield f"'{gate}' needs examples to test; give a limit, as in 'cosine >= 0.9'"
