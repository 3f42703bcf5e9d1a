"""Scoring texts with a KenLM file.

The file does not say how its text was prepared. Its words show that, so a text that was plainly
prepared in another way is refused.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.urls import as_named
from tallygram.command.values import Input
from tallygram.inputs.tokenizer_files import read_tokenizer
from tallygram.lm.counting.levels import Floats
from tallygram.lm.scoring.kenlm_files import load_kenlm
from tallygram.lm.scoring.scores import Blank, TextScores, spelling_bits, text_scores
from tallygram.store.cache import scratch_folder
from tallygram.store.files import key_of
from tallygram.text.ccnet import ccnet_normalized
from tallygram.text.subwords import SubwordTokenizer
from tallygram.text.tokenizers import BOS, CUTTING_VERSION, EOS, UNK, Tokenizer

PREPARING_FLAGS = (
    "give the --tokenizer-file and the --preprocess that its text had (for a model of CCNet's, "
    "its .sp.model and ccnet)"
)
# How SentencePiece, byte-level BPE, WordPiece and subword-nmt mark the pieces of a word.
_PIECE_MARKS = {"▁": "^▁", "Ġ": "^Ġ", "##": r"^##\w", "@@": r"\w@@$"}
_WORD_STARTS = ("▁", "Ġ")
_LEAST_MARKED = 0.05
# A model of raw text has far more of any trait than this.
_STRAY_SHARE = 0.001
_ROWS = {"tokens": int, "oov": int, "log10_prob": float, "known_log10_prob": float}
_ROWS |= {"spelling_bits": int, "sentences": int, "words": int}


class _Trait(NamedTuple):
    """Something of raw text that preparing it may remove."""

    name: str
    pattern: str
    cure: str


_TRAITS = (
    _Trait("capitals", r"[\p{Lu}--Ġ]", "pass --preprocess ccnet or --preprocess lower"),
    _Trait("digits but 0", "[1-9]", "pass --preprocess ccnet"),
    _Trait("punctuation joined to a word", r"\p{L}\p{L}[,;!?]$", "tokenize the text alike"),
)


@dataclass(frozen=True)
class KenlmScorer:
    """It holds no model, so it can be sent to a worker."""

    path: Path
    checksum: str
    tokenizer: Tokenizer | None
    preprocess: str | None
    piece_mark: str | None  # if the text must come in pieces
    lacks: tuple[_Trait, ...]

    @classmethod
    def open(cls, path: Path, tokenizer_file: Path | None, preprocess: str | None) -> Self:
        loaded = load_kenlm(path)
        words = loaded.words.filter(~loaded.words.is_in([UNK, BOS, EOS]))
        if tokenizer_file:
            tokenizer, mark = _fitting_tokenizer(tokenizer_file, words, path), None
        else:
            marks = (m for m, sign in _PIECE_MARKS.items() if _share(words, sign) > _LEAST_MARKED)
            tokenizer, mark = None, next(marks, None)
        capitals, digits, joined = _TRAITS
        judged = [capitals]
        if words.str.contains(r"^\W*0$").any():
            judged.append(digits)
        if not (tokenizer or mark):
            judged.append(joined)
        # Pieces for single bytes are named as <0x1F>.
        plain = words.filter(~words.str.contains("^<.+>$"))
        lacks = tuple(each for each in judged if _share(plain, each.pattern) < _STRAY_SHARE)
        if preprocess in ("none", "ccnet"):
            lacks = ()
        return cls(path, loaded.checksum, tokenizer, preprocess, mark, lacks)

    @property
    def tokenizer_key(self) -> str:
        name = self.tokenizer.name if self.tokenizer else "whitespace"
        return f"tokenizer:{name}|preprocess:{self.preprocess or 'none'}"

    @property
    def signature(self) -> str:
        return f"{self.tokenizer_key}|model:kenlm@{self.checksum}"

    @property
    def key(self) -> str:
        # Scores that --preprocess none allowed must not serve a run that would have stopped.
        return key_of([CUTTING_VERSION, self.signature, self.preprocess])

    def score(self, texts: pl.Series) -> TextScores:
        return text_scores(texts, self.rows(texts))

    def score_options(self, blanks: Sequence[Blank], no_bos: bool) -> Floats:
        raise NotImplementedError("no command fills blanks with a KenLM file")

    def cuts_alike(self, one: str, other: str) -> bool:
        first, second = self._sentences(pl.Series([one, other]))["words"].to_list()
        return bool(first == second)

    def rows(self, texts: pl.Series) -> pl.DataFrame:
        """As a neural model's, with each text's number of `sentences` and of `words`."""
        loaded = load_kenlm(self.path)
        if loaded.checksum != self.checksum:
            raise TallygramError(f"{as_named(self.path)} was replaced while in use; run again")
        sentences = self._sentences(texts)
        self._refuse_whole_words(sentences["words"].explode())
        rows, all_unknown = [], set()
        for words in sentences["words"].to_list():
            scores, _, lacking = zip(*loaded.model.full_scores(" ".join(words)), strict=True)
            places = [place for place, is_oov in enumerate(lacking) if is_oov]
            unknown, total = [words[place] for place in places], math.fsum(scores)
            known = total - math.fsum(scores[place] for place in places)
            bits = spelling_bits(len("".join(unknown).encode()), len(unknown))
            # SentencePiece cuts a foreign word into a bare mark, which is known, and the rest.
            size = len(words) - words.count("▁")
            rows.append((len(scores), len(unknown), total, known, bits, 1, size))
            all_unknown.update(unknown)
        self._refuse_raw_text(pl.Series(sorted(all_unknown), dtype=pl.String))
        scored = pl.DataFrame(rows, _ROWS, orient="row").with_columns(sentences["place"])
        every = pl.select(place=pl.int_range(len(texts)))
        sums = every.join(scored.group_by("place").sum(), "place", "left", maintain_order="left")
        return sums.drop("place").fill_null(0)

    def _sentences(self, texts: pl.Series) -> pl.DataFrame:
        """Give each sentence's `words`, and the `place` of its text."""
        rows, text = (
            texts.to_frame("text").with_columns(place=pl.int_range(pl.len())),
            pl.col("text"),
        )
        if self.preprocess == "ccnet":
            rows = rows.with_columns(text=ccnet_normalized(texts))
        else:
            cased = text.str.to_lowercase() if self.preprocess == "lower" else text
            rows = rows.with_columns(cased.str.extract_all(r"[^\r\n]+")).explode("text")
            rows = rows.filter(text.str.contains(r"\S"))
        if self.tokenizer:
            return rows.select("place", words=self.tokenizer.cut(rows["text"]))
        # KenLM's own white space. A zero byte would end its word early.
        words = text.str.extract_all(r"[^\x00\t-\r ]+")
        return rows.select("place", words=words.list.filter(~pl.element().is_in([BOS, EOS])))

    def _refuse_whole_words(self, words: pl.Series) -> None:
        mark, words = self.piece_mark, words.drop_nulls()
        if not mark or words.is_empty() or _share(words, _PIECE_MARKS[mark]) > _LEAST_MARKED:
            return
        problem = f"{as_named(self.path)} is a model of pieces of words, marked by {mark}"
        if mark in _WORD_STARTS:
            raise InputError(f"{problem}; {PREPARING_FLAGS}")
        # Such marks join pieces, so a text of common words has none even after it is cut.
        if self.preprocess != "none":
            raise InputError(
                f"{problem}; {PREPARING_FLAGS}, or pass --preprocess none if this text is in "
                "pieces already"
            )

    def _refuse_raw_text(self, unknown: pl.Series) -> None:
        for trait in self.lacks:
            found = unknown.filter(unknown.str.contains(trait.pattern))
            if len(found):
                raise InputError(
                    f"{as_named(self.path)} was made of text without {trait.name}, and this text "
                    f"has {found[0][:40]!r}; {trait.cure}, or pass --preprocess none to score it "
                    "as it is"
                )


def _share(words: pl.Series, pattern: str) -> float:
    return float(words.str.contains(pattern).sum()) / max(len(words), 1)


def _fitting_tokenizer(file: Path, words: pl.Series, model: Path) -> Tokenizer:
    with scratch_folder() as scratch:
        tokenizer = read_tokenizer(Input(file.name, file.parent), scratch)
    assert isinstance(tokenizer, SubwordTokenizer)
    # What the tokenizer lacked stands in the model as it was written, and is no sign of a misfit.
    odd = tokenizer.never_gives(words)
    spellable = odd.filter(~tokenizer.cut(odd).list.contains(UNK))
    if len(spellable) > (len(words) - len(odd)) / 20:
        raise InputError(
            f"{len(spellable):,} words of {as_named(model)}, such as {spellable[0][:40]!r}, are no "
            f"pieces of {as_named(file)}; give the --tokenizer-file that cut its text (for another "
            "group's model, --group-tokenizer), or none for a model of whole words"
        )
    return replace(tokenizer, spells_unknown=True)
