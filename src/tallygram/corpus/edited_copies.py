"""Finding lightly edited copies of test items, by their *shingles*: their 5-grams.

A document has a copy of a text if the shingles within one stretch of it, twice as long as the text,
cover most of the text's own words. An edit near either end leaves the words beyond it in no
shingle, so a text that is only half as well covered is also compared word by word.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl
from rapidfuzz.distance import LCSseq

from tallygram.corpus.item_templates import SHINGLE_WORDS, Mask, shingles_of, sums_within
from tallygram.corpus.ngram_index import Ids, NgramIndex, Places

_LEAST_PERCENT = 70
# One stock phrase is most of a short question, so that needs more than its share.
_LEAST_COVERED = 10
_LEAST_PERCENT_IN_ORDER = 80
_STRETCH = 2
_PAIRS_AT_ONCE = 1 << 20

# A document, a text, its own words that are covered, the shingles that do so, and where the first
# of those starts among the items' words.
COPIES = dict.fromkeys(("place", "text", "covered", "shingles", "start"), pl.Int64)
_PAIR = ("place", "text")


@dataclass(frozen=True)
class ShingleIndex:
    index: NgramIndex
    own: Mask
    uses: pl.DataFrame  # each `shingle`'s `text` and `start`, and the `own` words in it there
    use_counts: Places  # by shingle
    # By text:
    needed: Places
    starts: Places
    lengths: Places

    @classmethod
    def of(
        cls, ids: Ids, lengths: Places, own: Mask, order: int, min_words: int
    ) -> "ShingleIndex | None":
        """Index the texts that can be known after an edit. None if there is no such text."""
        own_counts = sums_within(own, np.cumsum(lengths) - lengths, lengths)
        share = -(-own_counts * _LEAST_PERCENT // 100)
        # What an instruction leaves of a text may be as short as any item, and must then be whole.
        least = np.where(lengths >= order, np.minimum(own_counts, _LEAST_COVERED), _LEAST_COVERED)
        needed = np.maximum(np.maximum(share, least), max(min_words, SHINGLE_WORDS))

        starts, texts = shingles_of(lengths)
        inside = sums_within(own, starts, SHINGLE_WORDS)
        uses = pl.DataFrame({"text": texts, "start": starts, "own": inside})
        uses = uses.filter((inside > 0) & (needed <= own_counts)[texts])
        if uses.is_empty():
            return None
        index, shingles = NgramIndex.of(ids, uses["start"].to_numpy(), SHINGLE_WORDS)
        uses = uses.with_columns(shingle=shingles)
        return cls(
            index, own, uses, np.bincount(shingles), needed, np.cumsum(lengths) - lengths, lengths
        )

    def find(self, ids: Ids, places: Places) -> pl.DataFrame:
        """List the `COPIES` among these words, given the `place` of each word's document."""
        at, shingles = self.index.find(ids)
        hits = pl.DataFrame({"at": at, "shingle": shingles, "place": places[at]})
        hits = hits.filter(places[at] == places[at + SHINGLE_WORDS - 1])
        # Many texts may use one shingle, so only some documents are paired with texts at a time.
        pairs = np.cumsum(self.use_counts[hits["shingle"].to_numpy()])
        hits = hits.with_columns(part=pairs // _PAIRS_AT_ONCE)
        parts = hits.with_columns(pl.first("part").over("place")).partition_by("part")
        return pl.concat(
            [pl.DataFrame(schema=COPIES), *(self._copies(part, ids, places) for part in parts)]
        )

    def _copies(self, hits: pl.DataFrame, ids: Ids, places: Places) -> pl.DataFrame:
        """Judge whole documents first, and then seek a stretch in the few that need it."""
        by_shingle = hits.group_by("place", "shingle").agg(first=pl.min("at"), last=pl.max("at"))
        shared = by_shingle.join(self.uses, "shingle")
        shared = shared.with_columns(needed=self.needed[shared["text"].to_numpy()])
        shared = shared.filter(2 * pl.sum("own").over(_PAIR) >= pl.col("needed")).sort(
            *_PAIR, "start"
        )

        to_next = (pl.col("start").shift(-1) - pl.col("start")).over(_PAIR)
        new_words = shared.select(pl.min_horizontal(to_next, SHINGLE_WORDS)).to_series()
        covered = sums_within(self.own, shared["start"].to_numpy(), new_words.to_numpy())
        halfway = (
            shared.with_columns(covered=covered)
            .group_by(_PAIR)
            .agg(
                pl.sum("covered"),
                pl.first("needed"),
                pl.first("start", "first"),
                shingles=pl.n_unique("shingle").cast(pl.Int64),
                span=pl.max("last") - pl.min("first") + SHINGLE_WORDS,
            )
            .filter(2 * pl.col("covered") >= pl.col("needed"))
        )
        pairs = halfway.filter(pl.col("covered") >= pl.col("needed"))
        is_wide = pairs["span"] > pl.Series(_STRETCH * self.lengths[pairs["text"].to_numpy()])
        wide = shared.join(pairs.filter(is_wide), _PAIR, "semi")
        by_place = hits.join(wide, "place", "semi").sort("at").partition_by("place", as_dict=True)
        rows = []
        for (place, text), uses in wide.partition_by(_PAIR, as_dict=True).items():
            own_hits = by_place[place,].filter(pl.col("shingle").is_in(uses["shingle"].implode()))
            best = self._best_stretch(own_hits, uses, _STRETCH * self.lengths[text])
            if best[0] >= self.needed[text]:
                rows.append((place, text, *best))
        found = pl.DataFrame(rows, COPIES, orient="row")
        found = pl.concat([pairs.filter(~is_wide).select(*COPIES), found])
        return pl.concat([found, self._in_order(halfway.join(found, _PAIR, "anti"), ids, places)])

    def _in_order(self, pairs: pl.DataFrame, ids: Ids, places: Places) -> pl.DataFrame:
        """Lay each text over its document at their first shingle, and count the words in common."""
        rows = []
        for place, text, shingles, start, at in pairs[*_PAIR, "shingles", "start", "first"].rows():
            whole = slice(self.starts[text], self.starts[text] + self.lengths[text])
            own_words = self.index.ids[whole][self.own[whole]].tolist()
            # Words may have been added or left out.
            slack, first = self.lengths[text] // 10, at - (start - whole.start)
            stretch = slice(max(first - slack, 0), first + self.lengths[text] + slack)
            common = LCSseq.similarity(own_words, ids[stretch][places[stretch] == place].tolist())
            if common >= max(self.needed[text], len(own_words) * _LEAST_PERCENT_IN_ORDER / 100):
                rows.append((place, text, common, shingles, start))
        return pl.DataFrame(rows, COPIES, orient="row")

    def _best_stretch(
        self, hits: pl.DataFrame, uses: pl.DataFrame, stretch: int
    ) -> tuple[int, int, int]:
        """Slide along one document's hits of one text. Returns `covered`, `shingles`, `start`."""
        words: dict[int, set[int]] = defaultdict(set)
        for shingle, start in uses.select("shingle", "start").iter_rows():
            words[shingle] |= {n for n in range(start, start + SHINGLE_WORDS) if self.own[n]}
        at, shingles = hits["at"].to_list(), hits["shingle"].to_list()
        inside: Counter[int] = Counter()
        covering: Counter[int] = Counter()
        first, most, best = 0, 0, slice(0)
        for last, shingle in enumerate(shingles):
            inside[shingle] += 1
            if inside[shingle] == 1:
                covering.update(words[shingle])
            while at[last] + SHINGLE_WORDS - at[first] > stretch:
                left, first = shingles[first], first + 1
                inside[left] -= 1
                if not inside[left]:
                    _uncover(covering, words[left])
            if len(covering) > most:
                most, best = len(covering), slice(first, last + 1)
        chosen = set(shingles[best])
        starts = uses["start"].filter(uses["shingle"].is_in(chosen))
        return most, len(chosen), starts[0]


def _uncover(covering: Counter[int], words: set[int]) -> None:
    for word in words:
        covering[word] -= 1
        if not covering[word]:
            del covering[word]
