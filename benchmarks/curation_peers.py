"""The peers of corpus work, as a script that imports only what they need."""

import json
import sys
from collections.abc import Iterator
from itertools import chain, compress
from pathlib import Path

ORDER = 13


def filter_with_kenlm(binary: Path, documents: Path, kept: Path) -> None:
    import kenlm

    model = kenlm.Model(str(binary))
    with documents.open(encoding="utf-8") as lines, kept.open("w", encoding="utf-8") as output:
        for line in lines:
            record = json.loads(line)
            sentences = record["text"].split("\n")
            tokens = len(record["text"].split()) + len(sentences)
            record["perplexity"] = 10 ** (-sum(map(model.score, sentences)) / tokens)
            if record["perplexity"] <= 12:
                output.write(json.dumps(record) + "\n")


def corpus_set(corpus: Path, items: Path) -> None:
    known = set(_streamed_ngrams(corpus))
    print(sum(not known.isdisjoint(_ngrams(item)) for item in _lines(items)))


def item_set(corpus: Path, items: Path) -> None:
    wanted = {ngram for item in _lines(items) for ngram in _ngrams(item)}
    found = wanted.intersection(_streamed_ngrams(corpus))
    print(sum(not found.isdisjoint(_ngrams(item)) for item in _lines(items)))


def near_duplicates(shards: Path, kept: Path) -> None:
    """By estimated similarity, of 5-grams split at spaces. Gzip is ISA-L's, as ours is."""
    from msgspec.json import decode
    from rensa import RMinHashDeduplicator
    from xopen import xopen

    seen = RMinHashDeduplicator(threshold=0.8, num_perm=128, use_lsh=True, num_bands=32)

    def shingles(line: bytes) -> list[str]:
        words = decode(line)["text"].lower().split()
        ngrams = zip(*(words[start:] for start in range(5)), strict=False)
        return list(map(" ".join, ngrams)) or [" ".join(words)]

    kept.mkdir()
    for shard in sorted(shards.iterdir()):
        with xopen(shard, "rb") as file, xopen(kept / shard.name, "wb") as output:
            lines = file.readlines()
            pairs = ((f"{shard.name} {place}", shingles(line)) for place, line in enumerate(lines))
            output.write(b"".join(compress(lines, seen.add_pairs(pairs))))


def bags(corpus: Path) -> None:
    from sklearn.feature_extraction.text import CountVectorizer

    print(CountVectorizer().fit_transform(_lines(corpus)).shape)


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        yield from file


def _streamed_ngrams(corpus: Path) -> Iterator[tuple[str, ...]]:
    def blocks() -> Iterator[Iterator[tuple[str, ...]]]:
        carried = ""
        with corpus.open(encoding="utf-8") as file:
            while lines := file.readlines(1 << 16):
                text = " ".join([carried, *lines])
                yield _ngrams(text)
                carried = " ".join(text.rsplit(maxsplit=ORDER - 1)[1:])

    return chain.from_iterable(blocks())


def _ngrams(text: str) -> Iterator[tuple[str, ...]]:
    words = text.split()
    return zip(*(words[start:] for start in range(ORDER)), strict=False)


if __name__ == "__main__":
    peers = {
        "filter": filter_with_kenlm,
        "corpus-set": corpus_set,
        "item-set": item_set,
        "rensa": near_duplicates,
        "bags": bags,
    }
    peers[sys.argv[1]](*map(Path, sys.argv[2:]))
