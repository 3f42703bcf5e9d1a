"""What a model is trained on, and the checks that counts must pass to be merged."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tallygram.command.errors import InputError
from tallygram.inputs.count_lists import has_count_columns
from tallygram.inputs.skips import Skip
from tallygram.inputs.sources import Source, find_sources
from tallygram.lm.arpa.foreign import checked_head
from tallygram.lm.counting.provenance import Provenance
from tallygram.lm.settings.making import TrainSettings
from tallygram.lm.stored_model import StoredModel
from tallygram.store.folders import kind_of
from tallygram.tasks.corpus.read.token_blocks import WordBlock
from tallygram.tasks.lm.train.read_counts import InputCounts
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import Tokenizer, tokenizer_of


@dataclass(frozen=True)
class TrainingData:
    blocks: Sequence[WordBlock]
    tokenizer: Tokenizer
    read: Mapping[str, int]
    warnings: Sequence[str] = ()
    skips: Sequence[Skip] = ()
    was_mapped: bool = False  # whether some words are <unk> already
    complete: bool = True  # false for a count list with a cut-off, or without sentence marks
    has_marks: bool = True


def sort_inputs(
    settings: TrainSettings, scratch: Path
) -> tuple[list[Source], list[list[Source]], list[StoredModel]]:
    """The text files, the files of each count list, and the models. Text comes only alone."""
    folders = [item.path for item in settings.inputs if kind_of(item.path)]
    files = [item for item in settings.inputs if item.path not in folders]
    groups = _each_file_once(find_sources([item], scratch) for item in files)
    folders = [*{folder.resolve(): folder for folder in folders}.values()]
    for first in (group[0] for group in groups):
        if first.frame is None and not settings.input_format:
            checked_head(first)
    tabled = [settings.counts or has_count_columns(group[0], settings) for group in groups]
    if not folders and not any(tabled):
        return [source for group in groups for source in group], [], []
    if not all(tabled):
        raise InputError(
            f"{groups[tabled.index(False)][0].name} is text, and other inputs are counts; train on "
            "the text first and then merge the models, or pass --counts if it holds counts"
        )
    return [], groups, [StoredModel.open(folder) for folder in folders]


def _each_file_once(groups: Iterable[list[Source]]) -> list[list[Source]]:
    met: set[Hashable] = set()
    kept = []
    for group in groups:
        kept.append([source for source in group if source.identity() not in met])
        met.update(source.identity() for source in group)
    return [group for group in kept if group]


def mergeable_provenance(model: StoredModel, order: int) -> Provenance:
    provenance = Provenance.of_model(model.manifest)
    provenance.require_complete(str(model.folder))
    if model.order < order:
        raise InputError(
            f"{model.folder} has no n-gram of order {order}; pass --order {model.order}"
        )
    return replace(provenance, tokenizer=model.tokenizer)


def merge_counts(
    settings: TrainSettings, subwords: Tokenizer | None, tables: list[InputCounts]
) -> TrainingData:
    blocks = [block for table in tables for block in table.blocks]
    warnings = [_admit_partial(settings, table) for table in tables if table.gap]
    tokenizer = _tokenizer(settings, subwords, tables)
    for table in tables:
        if isinstance(tokenizer, SubwordTokenizer) and not table.provenance:
            words = pl.concat(block.words() for block in table.blocks).unique()
            warnings += tokenizer.misfit_warnings(words, table.name)
    return TrainingData(
        blocks,
        tokenizer,
        {"count_rows": sum(block.windows for block in blocks)},
        warnings,
        was_mapped=_is_mapped(tables),
        complete=not any(table.gap for table in tables),
        has_marks=all(table.has_marks for table in tables),
    )


def _admit_partial(settings: TrainSettings, table: InputCounts) -> str:
    """The warning, if the method needs neither the rare n-grams nor the lower orders."""
    fact = f"{table.name} does not hold the complete counts of a corpus: {table.gap}"
    methods = ["mle", "add-delta"]
    if settings.order == 1:
        methods.append("stupid-backoff")
    if settings.smoothing not in methods or settings.delta == "auto":
        chosen = "--delta auto" if settings.delta == "auto" else settings.smoothing
        raise InputError(
            f"{fact}, so {chosen} would give a wrong model. A list with a cut-off or without "
            "sentence marks suits --smoothing mle, add-delta with a fixed --delta, and at order 1 "
            "stupid-backoff; for the others, count whole sentences, with <s> and </s>"
        )
    if table.contradicts_itself:
        raise InputError(
            f"{fact}. Shares among its n-grams of order {settings.order} would disagree with its "
            "own lower counts; give those n-grams alone to accept that, or pass --order 1"
        )
    limit = "" if table.has_marks else ", and the model can predict words but not score sentences"
    return f"{fact}. Probabilities are shares among the listed n-grams{limit}"


def _tokenizer(
    settings: TrainSettings, subwords: Tokenizer | None, tables: list[InputCounts]
) -> Tokenizer:
    users = {table.provenance.tokenizer: table.name for table in tables if table.provenance}
    if settings.tokenizer:
        users.setdefault(tokenizer_of(vars(settings)), "--tokenizer")
    if subwords:
        users.setdefault(subwords, "--tokenizer-file")
    if len(users) > 1:
        raise InputError(
            f"{' and '.join(users.values())} have different tokenizers, so their words do not "
            "compare; count each corpus with the same one"
        )
    tokenizer = next(iter(users), tokenizer_of({"tokenizer": "whitespace", "keep_case": False}))
    if not isinstance(tokenizer, SubwordTokenizer):
        return tokenizer
    # A model has the file, but an exported table only names it.
    for each in [subwords, *(table.provenance.tokenizer for table in tables if table.provenance)]:
        if isinstance(each, SubwordTokenizer) and each.content:
            return each
    raise InputError(
        f"{users[tokenizer]} counts subwords; pass the --tokenizer-file that its model was given"
    )


def _is_mapped(tables: list[InputCounts]) -> bool:
    def mapping(table: InputCounts) -> str | None:
        if table.provenance:
            return table.provenance.unknown_mapping
        return table.name if table.has_unknown else None  # nothing says which words those were

    users = {mapping(table): table.name for table in tables}
    if len(users) > 1:
        raise InputError(
            f"{' and '.join(users.values())} turned different words into <unk>, so their sum would "
            "be wrong; count each corpus with all its words, or with the same --vocab"
        )
    return None not in users
