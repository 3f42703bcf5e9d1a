"""Plain n-gram counts: tokenize, count each new piece, merge the pieces, publish."""

from functools import partial

from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner, in_batches
from tallygram.corpus.folders import Counts
from tallygram.corpus.output.folders import count_outcome
from tallygram.corpus.settings.counting import CountSettings
from tallygram.flows.corpus.stages.corpus import map_batches, read_corpus
from tallygram.inputs.skips import by_reason, skips_table
from tallygram.sql.corpus.views import count_views
from tallygram.sql.views import views_script
from tallygram.store.cache import scratch_folder
from tallygram.store.folders import COUNTS, drafting, seal
from tallygram.store.listing import list_files
from tallygram.store.table_files import save_parquet
from tallygram.store.table_sets import listed_tables, publish_tables
from tallygram.tasks.corpus.count.merge_pieces import merge_pieces
from tallygram.tasks.corpus.count.pieces import count_piece, pieces_of, read_sources
from tallygram.text.tokenizers import tokenizer_of

_TASK_WORDS = 1_000_000


def count(settings: CountSettings, runner: Runner) -> Outcome:
    tokenizer = tokenizer_of(vars(settings))
    with scratch_folder() as scratch:
        grouped = not settings.column and settings.documents != "files"
        corpus = read_corpus(settings.inputs, settings, tokenizer, scratch, runner, grouped)
        files = corpus.corpus_files
        pieces = [
            piece
            for file, blocks in zip(files, corpus.blocks_by_file, strict=True)
            for piece in pieces_of(settings, file, blocks, scratch)
        ]
        facts = {piece.counts: piece.facts() for piece in pieces}
        new = [*{piece.counts: piece for piece in pieces if not facts[piece.counts]}.values()]

        if settings.column and new:
            needed = {piece.file: piece.sources_by_line for piece in new}
            by_name = {file.source.name: file for file in files}
            work = [(by_name[name], target) for name, target in needed.items()]
            runner.map("sources", partial(read_sources, settings), work)
        batches = in_batches(new, lambda piece: piece.windows, _TASK_WORDS)
        found = map_batches(runner, "count", partial(count_piece, settings), batches)
        facts |= {piece.counts: each for piece, each in zip(new, found, strict=True)}

        with drafting(settings.output, COUNTS) as draft:
            counted = [(piece, facts[piece.counts]) for piece in pieces]
            rows = runner.call("merge", merge_pieces, settings, counted, draft.tables)
            if corpus.skips:
                save_parquet(skips_table(corpus.skips), draft.tables / "skipped.parquet")
            about = {
                "settings": settings.recorded(),
                "inputs": corpus.fingerprints,
                "words": corpus.read["words"],
                "rows": rows,
                "skipped": by_reason(corpus.skips),
                "warnings": corpus.warnings(),
            }
            manifest = seal(COUNTS, about | listed_tables(list_files(draft.tables)))
            publish_tables(draft, manifest, views_script(count_views(manifest)))
    return count_outcome(settings.output, Counts(settings.output))
