"""Scoring: tokenize, deal to the model's partitions, look up, collect."""

from functools import partial
from itertools import chain

from tallygram.config.models import ScoreSettings
from tallygram.flows.corpus import survey_corpus, tokenize_corpus
from tallygram.flows.outcome import Exhibit, Outcome
from tallygram.flows.runner import Runner
from tallygram.lm.scores import Totals
from tallygram.lm.stored import StoredModel
from tallygram.store.cache import scratch_folder
from tallygram.store.files import prepare_output_file
from tallygram.tasks.score import (
    Scoring,
    collect_batch,
    deal_batch,
    look_up_partition,
    write_scores,
)

# Above this share of unknown words, the perplexity says more about <unk> than about the text.
_HIGH_OOV_RATE = 0.2


def score(settings: ScoreSettings, runner: Runner) -> Outcome:
    model = StoredModel.open(settings.model)
    with scratch_folder() as scratch:
        surveys = survey_corpus(settings.inputs, settings, scratch, runner)
        if settings.output:
            prepare_output_file(settings.output, [survey.source.path for survey in surveys])
        corpus = tokenize_corpus(surveys, settings, model.tokenizer, runner)
        batches = corpus.batches(model.order)
        scoring = Scoring(model, scratch, len(batches))
        work = runner.map("shuffle", partial(deal_batch, scoring), batches)
        runner.map("look up", partial(look_up_partition, scoring), [*dict.fromkeys(chain(*work))])
        rows = ("token" if settings.per_token else "line") if settings.output else None
        totals = Totals.sum(runner.map("collect", partial(collect_batch, scoring, rows), batches))
        if settings.output:
            runner.call("write", write_scores, scoring, settings.output)

    summary = totals.summary() | {key: corpus.read[key] for key in ("sentences", "blank_lines")}
    return Outcome(
        summary,
        [Exhibit.of_figures("Score", summary)],
        warnings=corpus.warnings() + _warnings(totals),
        output=settings.output,
    )


def _warnings(totals: Totals) -> list[str]:
    warnings = []
    if zeros := totals.zero_probability_tokens:
        warnings.append(
            f"the perplexity is infinite: {zeros:,} of {totals.tokens:,} tokens have probability "
            "0; a model smoothed with kneser-ney gives none"
        )
    if (rate := totals.oov / totals.tokens) > _HIGH_OOV_RATE:
        warnings.append(
            f"the unknown-word rate is high: {rate:.0%} of tokens; "
            "check that the text is in the model's language, case and tokenization"
        )
    return warnings
