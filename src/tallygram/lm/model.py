"""A model in use from Python."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tallygram.command import notebook
from tallygram.command.errors import InputError
from tallygram.command.options import suggestion
from tallygram.command.resources import default_memory
from tallygram.command.signatures import shows_options
from tallygram.command.urls import as_named
from tallygram.inputs.shards import Sentences
from tallygram.inputs.token_lists import checked_tokens, is_token_list, sentences_of, without_marks
from tallygram.lm.counting.windows import windows_of
from tallygram.lm.explaining.explanation import Explanation, derive
from tallygram.lm.output.folder import describe
from tallygram.lm.predicting.predictor import Predictor
from tallygram.lm.scoring.scorer import open_scorer
from tallygram.lm.scoring.scores import ScoredSentences, perplexity
from tallygram.lm.settings.using import Decoding, Filling, WordListing
from tallygram.lm.stored_model import StoredModel
from tallygram.lm.token_input import Words, ngram_ids, ngram_tokens, written_marks
from tallygram.lm.vocabulary import BOS_ID, EOS_ID, NO_WORD, UNK_ID, Ids, packed_ids
from tallygram.sql.browse import connect_with, explained
from tallygram.sql.lm.views import model_views
from tallygram.sql.views import names_of
from tallygram.text.tokenizers import EOS
from tallygram.text.tokens import encode_lists

# Beyond this many characters, scoring as a batch is the quicker way.
_LONGEST_QUICK_TEXT = 2000
_BOS, _EOS, _NO_START = (packed_ids([id]) for id in (BOS_ID, EOS_ID, NO_WORD))


class Model:
    """A stored model or mixture. Its partitions are read as they are first needed, and kept."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).absolute()
        self._scorer = open_scorer(Path(folder), memory=default_memory())
        self._predictor = Predictor(self._scorer)
        self._stored = StoredModel.open(Path(folder))

    def __repr__(self) -> str:
        return f"Model({as_named(self)!r})"

    def _repr_html_(self) -> str:
        info = self.info()
        if "components" in info:
            rows = [(each["name"], each["weight"]) for each in info["components"]]
            table = notebook.table("Mixture", ["model", "weight"], rows)
        else:
            title = f"Model: {info['settings']['smoothing']}"
            table = notebook.table(title, ["order", "n-grams"], enumerate(info["ngrams"], 1))
        settings = ", ".join(f"{name}={value}" for name, value in info["settings"].items() if value)
        return notebook.cell([table], [f"{self!r}: {settings}"], info["warnings"])

    def __fspath__(self) -> str:
        return str(self._folder)

    def info(self) -> dict[str, Any]:
        """Settings, sizes, discounts and views, as `tallygram info --json` prints them."""
        return describe(self._stored.manifest)

    def table(self, view: str) -> pl.DataFrame:
        """All rows of any view, such as `ngrams_2`, with words as text and in no fixed order."""
        views = model_views(self._stored.manifest, self._folder)
        names = names_of(views)
        if view not in names:
            raise InputError(f"{self._folder} has no view {view!r}; {suggestion(view, names)}")
        self._stored.listing.verify()
        with connect_with(views, {}) as database, explained(f"reading {view}"):
            return pl.DataFrame(database.table(view).pl())

    def predict(self, context: str = "", k: int = 10, *, no_bos: bool = False) -> pl.DataFrame:
        """The `k` likeliest next words, as `word, prob`. Ties go to the more frequent word."""
        how = WordListing.parse({"k": k, "no_bos": no_bos})
        return _ranked(*self._predictor.predict(_one_text(context), how))

    @shows_options(Filling)
    def cloze(
        self, text: str, options: Iterable[str] | None = None, **settings: Any
    ) -> pl.DataFrame:
        """The best fillings of the blank (`____`) in `text`, as `word, prob`."""
        listed = options if options is None or isinstance(options, str) else list(options)
        how = Filling.parse({"options": listed, **settings})
        return _ranked(*self._predictor.cloze([(_one_text(text), how.options)], how)[0])

    @shows_options(Decoding)
    def generate(self, prompt: str = "", **settings: Any) -> pl.DataFrame:
        """A row for each sample: the continuation `pred`, the whole `text`, and `log10_prob`."""
        samples = self._predictor.generate(_one_text(prompt), Decoding.parse(settings), row=0)
        return pl.DataFrame(samples)

    def tokenize(self, text: str) -> list[str]:
        """The tokens that the model cuts `text` into, unknown ones too, without <s> and </s>."""
        tokens = self._scorer.speller.tokenize(pl.Series([_one_text(text)])).tokens
        return tokens.words.gather(tokens.ids).to_list()

    def prob(self, word: str, context: Words = "", *, bos: bool = True) -> float:
        """P(word | context). The context, a text or tokens, begins a sentence if `bos` is true."""
        ensemble = self._scorer.ensemble
        ids = ngram_ids(self._scorer, word, context, bos)[-ensemble.order :]
        if not self._stored.manifest.get("sentence_marks", True):
            return float(ensemble.distribution(ids[:-1])[ids[-1]])
        window = np.array([[NO_WORD] * (ensemble.order - len(ids)) + ids], np.int32)
        return float(ensemble.score(window)[0][0])

    def explain(self, word: str, context: Words = "", *, bos: bool = True) -> Explanation:
        """How the model arrives at `prob(word, context)`. Print it, or take its `summary()`."""
        *tokens, word = ngram_tokens(self._scorer, word, context, bos)
        return derive(self._scorer.ensemble, tokens, word)

    def log10_prob(self, text: Words, *, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of one sentence, a text or tokens.

        `bos` puts <s> before it, and `eos` scores </s>. The first call opens the model's lookup
        table, or builds it, if it fits in memory.
        """
        if not isinstance(text, str):
            words = packed_ids(self._scorer.speller.token_ids(without_marks(checked_tokens(text))))
        elif "\n" in (text := text.rstrip("\r\n")) or "\r" in text:
            return self._log10_prob_of_lines(text, bos, eos)
        elif "s>" in text and len(self._sentences_in(text)) > 1:
            return sum(self.log10_prob(each, bos=bos, eos=eos) for each in self._sentences_in(text))
        elif bos and eos and self._score_line:
            return self._score_line(text.encode("utf-8", "surrogatepass"))
        else:
            words = self._scorer.speller.packed(text if text.isascii() else _one_text(text))
        if bos and eos:
            return self._score_sentence(_BOS + words + _EOS)
        begins, ends = written_marks(text, self._scorer.ensemble.tokenizer)
        start = _BOS if bos or begins else _NO_START
        return self._score_sentence(start + words + (_EOS if eos or ends else b""))

    def score(
        self,
        texts: str | Iterable[Words],
        *,
        per_token: bool = False,
        bos: bool = True,
        eos: bool = True,
    ) -> pl.DataFrame:
        """A row for each text that is not blank, or for each token. `line` counts texts from 1.

        A list of strings holds texts, and a list of lists holds each sentence's tokens. `bos`
        puts <s> before each sentence, and `eos` scores its </s>.
        """
        ensemble, speller = self._scorer.ensemble, self._scorer.speller
        plain = bos and eos and not per_token
        is_short = isinstance(texts, str) and len(texts) < _LONGEST_QUICK_TEXT
        if plain and is_short and not re.search("[\r\n]|s>", str(texts)):
            words = speller.ids(_one_text(texts))
            if words:
                return self._sentence_row(words)
        is_one = isinstance(texts, str) or not isinstance(texts, Iterable)
        cells: list[Any] = [texts] if is_one else list(texts)
        sentences, ids = self._sentences(cells)
        if not (bos and eos):
            _refuse_written_marks((written_marks(c, ensemble.tokenizer) for c in cells), bos, eos)
        windows = windows_of(ids, sentences.tokens.lengths, ensemble.order)
        if not bos:
            windows = np.where(windows == BOS_ID, NO_WORD, windows).astype(np.int32)
        prob, matched = ensemble.score(windows)
        scored = ScoredSentences(sentences, ids == UNK_ID, prob, matched, ensemble.normalized)
        if eos:
            return scored.token_rows() if per_token else scored.line_rows()
        rows = scored.token_rows().filter(pl.col("word") != EOS)
        rows = rows.with_columns(position=pl.int_range(1, pl.len() + 1).over("line"))
        return rows if per_token else _line_rows(rows, ensemble.normalized)

    @cached_property
    def _score_sentence(self) -> Callable[[bytes], float]:
        return self._scorer.ensemble.sentence_scorer()

    @cached_property
    def _score_line(self) -> Callable[[bytes], float] | None:
        return self._scorer.ensemble.line_scorer()

    def _log10_prob_of_lines(self, text: str, bos: bool, eos: bool) -> float:
        lines = [line for line in re.split("[\r\n]", text) if self._scorer.speller.ids(line)]
        return sum(self.log10_prob(line, bos=bos, eos=eos) for line in lines or [""])

    def _sentences_in(self, text: str) -> list[str]:
        return self._scorer.ensemble.tokenizer.sentences_in(_one_text(text))

    def _sentences(self, cells: list[Any]) -> tuple[Sentences, Ids]:
        speller = self._scorer.speller
        if not any(map(is_token_list, cells)):
            return speller.sentences(pl.Series(list(map(_one_text, cells)), dtype=pl.String))
        lists = pl.Series(sentences_of(cells), dtype=pl.List(pl.String))
        filled = lists.list.len() > 0
        tokens = encode_lists(lists.filter(filled))
        ids = np.array(speller.token_ids(tokens.words.to_list()), np.int32)
        return Sentences(tokens, np.flatnonzero(filled) + 1), ids[tokens.ids]

    def _sentence_row(self, words: list[int]) -> pl.DataFrame:
        log10_prob = self._scorer.ensemble.score_sentence(_BOS + packed_ids(words) + _EOS)
        tokens = len(words) + 1
        counts = {"line": 1, "tokens": tokens, "oov": words.count(UNK_ID)}
        columns = [pl.Series(name, [count], pl.Int64) for name, count in counts.items()]
        figures = {
            "log10_prob": log10_prob,
            "perplexity": perplexity(log10_prob, tokens) if self._scorer.normalized else None,
        }
        columns += [pl.Series(name, [value], pl.Float64) for name, value in figures.items()]
        return pl.DataFrame(columns)


def _refuse_written_marks(marks: Iterable[tuple[bool, bool]], bos: bool, eos: bool) -> None:
    for number, (begins, ends) in enumerate(marks, 1):
        if (begins and not bos) or (ends and not eos):
            raise InputError(
                f"text {number} has a sentence mark that bos=False or eos=False would leave out; "
                "drop the mark, or the option"
            )


def _ranked(words: list[str], probs: list[float]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series("word", words, pl.String), pl.Series("prob", probs, pl.Float64)])


def _one_text(text: Any) -> str:
    if not isinstance(text, str):
        raise InputError(
            f"a model's methods take texts, not {text!r}; files go to tallygram's functions"
        )
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError(f"{text!r:.80} holds a lone surrogate; decode it with its own encoding")
    return text


def _line_rows(token_rows: pl.DataFrame, normalized: bool) -> pl.DataFrame:
    rows = token_rows.group_by("line", maintain_order=True).agg(
        pl.len().cast(pl.Int64).alias("tokens"), pl.sum("oov").cast(pl.Int64), pl.sum("log10_prob")
    )
    figures = perplexity(rows["log10_prob"].to_numpy(), rows["tokens"].to_numpy())
    return rows.with_columns(pl.when(normalized).then(pl.Series(figures)).alias("perplexity"))
