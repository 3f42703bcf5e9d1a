"""Settings of the commands that put a model to work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallygram.command import values
from tallygram.command.options import Settings, choice, column_option, flag, option, reads, writes
from tallygram.command.resources import Resources
from tallygram.command.values import Input
from tallygram.inputs.settings import CorpusReading, TextReading
from tallygram.lm.settings.kenlm import KenlmUse, scoring_model, scoring_model_option
from tallygram.lm.settings.making import inputs_option, model_option
from tallygram.lm.settings.neural import ModelName, NeuralUse, any_model_option
from tallygram.runs.settings.gates import Monitoring


def _rows_output(help: str) -> Any:
    return writes("file", help, None, short="-o")


def _one_text(help: str, metavar: str) -> Any:
    return option(help, values.text, None, positional=True, metavar=metavar)


@dataclass(frozen=True, kw_only=True)
class ScoreSettings(KenlmUse, Resources, CorpusReading, Monitoring):
    model: ModelName = scoring_model_option()
    inputs: tuple[Input, ...] = inputs_option("the text to score")
    beside: tuple[ModelName, ...] = reads(
        "compare with this model by bits per byte; may be repeated",
        scoring_model,
        (),
        repeated=True,
        metavar="MODEL",
    )
    output: Path | None = _rows_output("write a row for each line to this file")
    report: Path | None = writes("report", "a report folder to add this run to", None)
    per_token: bool = flag("write a row for each token instead")
    top_k: int | None = option(
        "also measure how often the next word is among the model's first K, which is slow",
        values.whole_number(1),
        None,
        metavar="K",
    )
    force: bool = flag("rank the models although one's tokenizer drops what another predicts")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.per_token and self.output is None:
            yield f"{spell('per_token')} needs {spell('output')}, the file that takes the rows"
        for name in ("per_token", "top_k"):
            if self.is_set(name) and self.has_neural_model:
                yield f"{spell(name)} is for n-gram models only"
            if self.is_set(name) and self.has_kenlm_model:
                yield f"{spell(name)} needs a model folder; `tallygram import` makes one of ARPA"
        if self.is_set("max_unknown") and not self.has_kenlm_model:
            yield f"{spell('max_unknown')} is for a model given as kenlm:FILE"
        if len({self.model, *self.beside}) <= len(self.beside):
            yield f"{spell('beside')} names a model a second time"
        if self.force and not self.beside:
            yield f"{spell('force')} is for {spell('beside')}"


@dataclass(frozen=True, kw_only=True)
class RowSettings(Resources, TextReading):
    """A command that answers one text, or each row of a file."""

    inputs: tuple[Input, ...] = reads(
        "files with a text on each line or row, in place of the one text; may be repeated",
        values.source,
        (),
        short="-i",
        in_memory="prompts",
        repeated=True,
        metavar="INPUT",
    )
    output: Path | None = _rows_output("write a row for each text to this file")
    id: str | None = column_option(
        "the column that names each row (default: id, or else the row's number)"
    )

    @property
    def one_text(self) -> str | None:
        return None

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        if self.inputs and self.one_text is not None:
            yield f"give either one text or {spell('inputs')}, not both"


@dataclass(frozen=True, kw_only=True)
class WordListing(Settings):
    k: int = option("how many words to list", values.whole_number(1), 10)
    no_bos: bool = flag("the text is not the start of a sentence")


@dataclass(frozen=True, kw_only=True)
class PredictSettings(RowSettings, WordListing):
    model: Path = model_option()
    context: str | None = _one_text("the words so far", "CONTEXT")

    @property
    def one_text(self) -> str | None:
        return self.context


@dataclass(frozen=True, kw_only=True)
class Filling(WordListing):
    options: tuple[str, ...] | None = option(
        "the words or phrases to choose from (default: a row's options column, or any word)",
        values.comma_list(values.text),
        None,
        metavar="A,B,...",
    )


@dataclass(frozen=True, kw_only=True)
class ClozeSettings(NeuralUse, RowSettings, Filling):
    model: ModelName = any_model_option()
    text: str | None = _one_text("a sentence with one blank, written as ____", "TEXT")

    @property
    def one_text(self) -> str | None:
        return self.text

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if self.no_bos and self.has_neural_model:
            yield f"{spell('no_bos')} is for n-gram models only"


@dataclass(frozen=True, kw_only=True)
class PairsSettings(NeuralUse, RowSettings):
    model: ModelName = any_model_option()
    inputs: tuple[Input, ...] = inputs_option("tables with a good and a bad sentence in each row")
    output: Path | None = _rows_output("write a row for each pair to this file")
    text_column: str | None = column_option(
        "the column of the good sentences (default: sentence_good or good)"
    )
    bad_column: str | None = column_option(
        "the column of the bad sentences (default: sentence_bad or bad)"
    )
    by: str | None = column_option("a column to write as `group` (default: BLiMP's UID)")


@dataclass(frozen=True, kw_only=True)
class Decoding(Settings):
    strategy: str = choice("how words are chosen", ("sample", "greedy", "beam"), "sample")
    temperature: float = option(
        "sample from probabilities to the power 1/T; 0 is greedy",
        values.number("of 0 or more", lambda t: t >= 0),
        1.0,
        metavar="T",
    )
    top_k: int | None = option(
        "sample among this many words", values.whole_number(1), None, metavar="K"
    )
    top_p: float | None = option(
        "sample among the fewest words that have this much probability",
        values.number("above 0, up to 1", lambda p: 0 < p <= 1),
        None,
        metavar="P",
    )
    beam_width: int = option("sentences that a beam keeps", values.whole_number(1, 10_000), 5)
    max_words: int = option("words to add at most", values.whole_number(1), 50)
    count: int = option("samples for each prompt", values.whole_number(1), 1)
    seed: int = option("the seed of the sampling", values.whole_number(0), 0)
    no_bos: bool = flag("the prompt is not the start of a sentence")

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        owners = dict.fromkeys(("temperature", "top_k", "top_p", "count"), "sample")
        for name, strategy in (owners | {"beam_width": "beam"}).items():
            if self.is_set(name) and self.strategy != strategy:
                yield f"{spell(name)} is for {spell('strategy')} {strategy}"


@dataclass(frozen=True, kw_only=True)
class GenerateSettings(Decoding, RowSettings):
    model: Path = model_option()
    prompt: str | None = option("the words to begin with", values.text, None)

    @property
    def one_text(self) -> str | None:
        return self.prompt


@dataclass(frozen=True, kw_only=True)
class ClassifySettings(RowSettings):
    text: str | None = _one_text("the text to classify", "TEXT")
    model: tuple[tuple[str, Path], ...] = reads(
        "a class and its model; repeat it for each class",
        values.named_path,
        repeated=True,
        metavar="LABEL=MODEL",
    )

    @property
    def one_text(self) -> str | None:
        return self.text

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        if not len(dict(self.model)) == len(self.model) > 1:
            yield f"{spell('model')} must give two or more classes, each once"
        if self.text is None and not self.inputs:
            yield f"give a text, or {spell('inputs')}"


@dataclass(frozen=True, kw_only=True)
class ExplainSettings(Settings):
    model: Path = model_option()
    context: str = option(
        'the words so far, or "" for none', values.text, positional=True, metavar="CONTEXT"
    )
    word: str = option(
        "the next word, or </s> for the sentence's end",
        values.text,
        positional=True,
        metavar="WORD",
    )
    no_bos: bool = flag("the context is not the start of a sentence")


def _columns(help: str) -> Any:
    return option(f"{help}; may be repeated", values.text, (), repeated=True, metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class RescoreSettings(NeuralUse, RowSettings):
    model: ModelName = any_model_option()
    inputs: tuple[Input, ...] = inputs_option("n-best lists, with a row for each hypothesis")
    score_column: tuple[str, ...] = _columns(
        "the column of the decoder's scores (default: score); several are added up"
    )
    lower_is_better: tuple[str, ...] = _columns("a column of costs, which are subtracted")
    higher_is_better: tuple[str, ...] = _columns("a column of scores, although named like a cost")
    numbered_ids: bool = flag("utt7-1 and utt7-2 are hypotheses of utt7, as Kaldi writes them")
    repeated_ids: str = choice(
        "what an id means that begins a second list: more hypotheses of the same sentence (merge), "
        "or another sentence (renumber, which numbers all the lists from 0)",
        ("error", "merge", "renumber"),
        "error",
    )
    model_weight: float | None = option(
        "the weight of the model's natural log probability (default: tuned on --references, or 1)",
        values.number("of 0 or more", lambda weight: weight >= 0),
        None,
    )
    length_bonus: float | None = option(
        "added for each word (default: tuned on --references, or 0)", values.number(), None
    )
    references: tuple[Input, ...] = reads(
        "the right text of each id, to tune on and to report word error rates",
        values.source,
        (),
        in_memory="prompts",
        repeated=True,
        metavar="FILE",
    )
    reference_column: str | None = column_option("the column of the references' text")
    missing: str = choice(
        "what a reference without a hypothesis means", ("error", "wrong", "drop"), "error"
    )
    fold: tuple[str, ...] | None = option(
        "differences that are no word errors: case, punctuation, or none",
        values.comma_list(values.one_of("case", "punctuation", "none")),
        None,
        metavar="NAME,...",
    )
    unspaced: str | None = choice(
        "whether word errors split a script without spaces into characters, or take what stands "
        "between spaces whole (default: known from the texts)",
        ("split", "whole"),
        None,
    )
    k: int = option("hypotheses to keep for each id", values.whole_number(1), 1)

    @property
    def named_scores(self) -> list[str]:
        """The columns that make up the decoder's score, if any flag names one."""
        return [*dict.fromkeys(self.score_column + self.lower_is_better + self.higher_is_better)]

    @property
    def tunes(self) -> bool:
        return bool(self.references) and None in (self.model_weight, self.length_bonus)

    def conflicts(self, spell: Callable[[str], str]) -> Iterator[str]:
        yield from super().conflicts(spell)
        for name in ("reference_column", "missing", "fold", "unspaced"):
            if self.is_set(name) and not self.references:
                yield f"{spell(name)} needs {spell('references')}"
        if {*self.lower_is_better} & {*self.higher_is_better}:
            yield f"{spell('lower_is_better')} and {spell('higher_is_better')} name the same column"
