"""A trie of phrases with wildcards, which finds them all in one pass over the tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tallygram.store.arrays import Array
from tallygram.text.spellings import STRAIGHT_QUOTES
from tallygram.text.tokens import Tokens

_ROOT = 0
# A word that no phrase has, and a wildcard. The phrases' words are numbered after them.
_OTHER, _ANY = 0, 1


@dataclass(frozen=True)
class PartialWord:
    """A word with wildcards, such as libert*. Each stands for any characters, or none."""

    parts: tuple[str, ...]  # what lies before, between and after the wildcards

    def matches(self, words: pl.Series) -> pl.Series:
        # Greek has another sigma for a word's end, and a part may or may not end the word.
        parts = (re.sub("[σς]", "[σς]", pl.escape_regex(part)) for part in self.parts)
        return words.str.contains(f"(?s)^{'.*'.join(parts)}$")


Pattern = Sequence[str | PartialWord | None]  # None stands for any token


@dataclass(frozen=True)
class PhraseTrie:
    """A phrase enters at its first word, so that a leading wildcard does not try every token."""

    words: pl.DataFrame  # `word` and `id`
    partial_words: dict[PartialWord, int]  # with their ids
    edges: Array  # sorted, each as node << 32 | word
    children: Array  # where each edge leads
    ends: pl.DataFrame  # each `phrase`, its last `node`, its `length`, and its `leading` wildcards
    folds: dict[str, str]  # characters that count as others

    @classmethod
    def of(cls, patterns: Sequence[Pattern], folds_quotes: bool) -> "PhraseTrie":
        folds = STRAIGHT_QUOTES if folds_quotes else {}
        ids: dict[str | PartialWord, int] = {}
        children: dict[int, int] = {}
        ends = []
        for phrase, pattern in enumerate(patterns):
            fixed = [place for place, word in enumerate(pattern) if word is not None]
            node = _ROOT
            for word in folded(pattern[fixed[0] : fixed[-1] + 1], folds):
                label = _ANY
                if word is not None:
                    label = ids.setdefault(word, len(ids) + _ANY + 1)
                node = children.setdefault(node << 32 | label, len(children) + 1)
            ends.append((phrase, node, len(pattern), fixed[0]))
        edges, targets = np.array(sorted(children.items()), np.int64).T.copy()
        columns = ["phrase", "node", "length", "leading"]
        whole = [(word, id) for word, id in ids.items() if isinstance(word, str)]
        words = pl.DataFrame(whole, {"word": pl.String, "id": pl.Int64}, orient="row")
        partial = {word: id for word, id in ids.items() if isinstance(word, PartialWord)}
        return cls(words, partial, edges, targets, pl.DataFrame(ends, columns, orient="row"), folds)

    def find(self, tokens: Tokens) -> pl.DataFrame:
        """Each match's `phrase`, `sentence`, `start` within that, and `length`."""
        labels = self._labels(tokens.words)
        first_nodes = [self._follow(np.full(len(layer), _ROOT), layer) for layer in labels]
        starts = [np.flatnonzero((first != _ROOT).take(tokens.ids)) for first in first_nodes]
        places = np.concatenate(starts)
        nodes = np.concatenate(
            [first[tokens.ids[own]] for first, own in zip(first_nodes, starts, strict=True)]
        )
        is_end = np.zeros(len(self.edges) + 1, bool)
        is_end[self.ends["node"].to_numpy()] = True

        reached, depth = [pl.DataFrame(schema={"place": pl.Int64, "node": pl.Int64})], 0
        while len(places):
            done, depth = is_end[nodes], depth + 1
            reached.append(pl.DataFrame({"place": places[done], "node": nodes[done]}))
            inside = places + depth < len(tokens.ids)
            places, nodes = places[inside], nodes[inside]
            next_ids = tokens.ids[places + depth]
            by_word = [self._follow(nodes, layer[next_ids]) for layer in labels]
            nodes = np.concatenate([*by_word, self._follow(nodes, _ANY)])
            places, nodes = np.tile(places, len(labels) + 1)[nodes != _ROOT], nodes[nodes != _ROOT]
        return _within_sentences(pl.concat(reached).join(self.ends, on="node"), tokens.lengths)

    def _labels(self, words: pl.Series) -> list[Array]:
        """Layers of a label for each word: "liberty" may be itself, libert* and *ty at once."""
        words = words.str.replace_many(self.folds) if self.folds else words
        own = words.to_frame("word").join(self.words, on="word", how="left", maintain_order="left")
        layers = [own["id"].fill_null(_OTHER).to_numpy().copy()]
        taken = (layers[0] != _OTHER).astype(np.int64)
        for partial_word, label in self.partial_words.items():
            matching = partial_word.matches(words).arg_true().to_numpy()
            if taken[matching].max(initial=0) == len(layers):
                layers.append(np.full(len(words), _OTHER, np.int64))
            for number, layer in enumerate(layers):
                layer[matching[taken[matching] == number]] = label
            taken[matching] += 1
        return layers

    def _follow(self, nodes: Array, labels: Array | int) -> Array:
        """Each node's child, or the root where it has no such edge."""
        wanted = nodes << 32 | labels
        places = self.edges.searchsorted(wanted).clip(max=len(self.edges) - 1)
        return np.where(self.edges[places] == wanted, self.children[places], _ROOT)


def folded(pattern: Pattern, folds: dict[str, str]) -> Pattern:
    translation, words = str.maketrans(folds), [*pattern]
    for place, word in enumerate(words):
        if isinstance(word, str):
            words[place] = word.translate(translation)
        elif word:
            words[place] = PartialWord(tuple(part.translate(translation) for part in word.parts))
    return words


def _within_sentences(found: pl.DataFrame, lengths: Array) -> pl.DataFrame:
    ends, places = np.cumsum(lengths), found["place"].to_numpy()
    sentences = ends.searchsorted(places, side="right")
    starts = places - (ends - lengths)[sentences] - found["leading"].to_numpy()
    fits = (starts >= 0) & (starts + found["length"].to_numpy() <= lengths[sentences])
    return found.select("phrase", "length", sentence=sentences, start=starts).filter(fits)
