"""The stages of scoring: deal to the model's partitions, look up, collect."""

from collections.abc import Sequence, Set
from functools import partial
from itertools import chain
from pathlib import Path

from tallygram.compiling import expect
from tallygram.errors import InputError
from tallygram.flows.running.runner import Runner
from tallygram.flows.stages.corpus import piece_batches
from tallygram.lm.ensemble import Ensemble
from tallygram.lm.scores import Totals, add_up
from tallygram.tasks.pieces import TextPiece
from tallygram.tasks.score import (
    Collecting,
    Scoring,
    collect_batch,
    deal_batch,
    look_up_partition,
    rows_files,
)
from tallygram.text.sources import Source


def expect_scoring(ensemble: Ensemble, sources: Sequence[Source]) -> None:
    """Each word is cut out, dealt, and searched for in most orders, which gains the most."""
    expect(sum(source.stamp()[0] for source in sources) // 5 * (2 + 3 * ensemble.order))


def score_pieces(
    ensemble: Ensemble,
    pieces: Sequence[TextPiece],
    scratch: Path,
    runner: Runner,
    rows: Set[str] = frozenset(),
    top_k: int | None = None,
) -> Totals:
    """Also saves a row for each `line` or `token`, as `rows` asks."""
    batches = piece_batches(pieces, ensemble.order)
    scorings = []
    for number, component in enumerate(ensemble.components):
        scorings.append(scoring := Scoring(component.model, scratch / str(number), len(batches)))
        work = runner.map("shuffle", partial(deal_batch, scoring), batches)
        runner.map("look up", partial(look_up_partition, scoring), [*dict.fromkeys(chain(*work))])
    collecting = Collecting(ensemble, scorings, rows, top_k, scratch)
    return add_up(runner.map("collect", partial(collect_batch, collecting), batches))


def score_documents(
    ensemble: Ensemble, pieces: Sequence[TextPiece], scratch: Path, runner: Runner
) -> dict[Path, Path]:
    """By each piece's path: a file with a row for each of its lines, among others."""
    if not pieces:
        return {}
    score_pieces(ensemble, pieces, scratch, runner, {"line"})
    batches = zip(piece_batches(pieces, ensemble.order), rows_files(scratch, "line"), strict=True)
    return {piece.path: file for (_, batch), file in batches for piece in batch}


def with_perplexity(folder: Path) -> Ensemble:
    ensemble = Ensemble.open(folder)
    if not ensemble.normalized:
        raise InputError(
            f"{folder} uses stupid-backoff, which has no perplexity; "
            "make another from it with `tallygram smooth`"
        )
    return ensemble
