"""Which way a score is better, where nothing but its name could tell."""

import re

_COST_WORDS = re.compile(
    r"loss(es)?|costs?|err(ors?)?|mistakes?|fail(s|ed|ures?)?|penalt(y|ies)|price|usd|dollars"
    r"|latenc(y|ies)|(run)?times?|durations?|delays?|elapsed|(milli)?seconds|secs?|ms|ttft"
    r"|perplexity|ppl|entropy|nll|logloss|bpb|bpc|bits|surprisal|brier|ece|regret|ranks?"
    r"|wer|cer|ter|der|eer|fpr|fnr|r?mse|mae|mape|dist(ances?)?|divergence|kld?|edits"
    r"|toxic(ity)?|hallucinat(ed|ions?)|violations?|wrong|incorrect|timeouts?"
)


def is_named_like_a_cost(name: str) -> bool:
    """Whether a word of the name, as in val_loss or latencyMs, suggests that lower is better."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return any(_COST_WORDS.fullmatch(word.lower()) for word in words)
