"""Language models straight from their definitions: slow, and sharing nothing with the product."""

import functools
from collections import Counter, defaultdict
from fractions import Fraction


class Oracle:
    def __init__(self, lines, order, smoothing, delta=1.0, vocabulary=None):
        self.order, self.smoothing, self.delta = order, smoothing, delta
        words = {word for line in lines for word in line.split()}
        self.outcomes = sorted(
            (words if vocabulary is None else set(vocabulary)) | {"</s>", "<unk>"}
        )
        self.raw = Counter()
        for line in lines:
            tokens = ["<s>", *self.known(line.split()), "</s>"]
            for end in range(2, len(tokens) + 1):
                for length in range(1, min(order, end) + 1):
                    self.raw[tuple(tokens[end - length : end])] += 1
        extensions = Counter(gram[1:] for gram in self.raw)
        self.adjusted = {
            gram: count if len(gram) == order or gram[0] == "<s>" else extensions[gram]
            for gram, count in self.raw.items()
        }
        self.followers = defaultdict(list)
        for gram in self.raw:
            self.followers[gram[:-1]].append(gram)

        for name in ("katz", "good_turing", "kneser_ney_discounts"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def known(self, words):
        return [word if word in self.outcomes else "<unk>" for word in words]

    def prob(self, word, history):
        history = tuple(history[max(len(history) - self.order + 1, 0) :]) if self.order > 1 else ()
        return getattr(self, self.smoothing.replace("-", "_"))(word, history)

    def sentence(self, line):
        tokens = ["<s>", *self.known(line.split()), "</s>"]
        return [self.prob(tokens[place], tokens[:place]) for place in range(1, len(tokens))]

    def total(self, context):
        return sum(self.raw[gram] for gram in self.followers[context])

    def lower(self, method, word, context):
        return method(word, context[1:]) if context else 1 / len(self.outcomes)

    def counts_of_counts(self, counts, length):
        return Counter(count for gram, count in counts.items() if len(gram) == length)

    def mle(self, word, context):
        return self.raw[(*context, word)] / max(self.total(context), 1)

    def add_delta(self, word, context):
        below = self.delta * len(self.outcomes) + self.total(context)
        return (self.delta + self.raw[(*context, word)]) / below

    def kneser_ney(self, word, context):
        lower = self.lower(self.kneser_ney, word, context)
        counts = [self.adjusted[gram] for gram in self.followers[context]]
        if not counts:
            return lower
        discounts = self.kneser_ney_discounts(len(context) + 1)
        own = self.adjusted.get((*context, word), 0)
        freed = sum(discounts[min(count, 3)] for count in counts)
        return (own - discounts[min(own, 3)] + freed * lower) / sum(counts)

    def kneser_ney_discounts(self, length):
        t = self.counts_of_counts(self.adjusted, length)
        if t[1] and t[2] and t[3]:
            y = Fraction(t[1], t[1] + 2 * t[2])
            discounts = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
            if min(discounts) > 0:
                return [0, *map(float, discounts)]
        return [0, 0.5, 1, 1.5]

    def witten_bell(self, word, context):
        lower, kinds = self.lower(self.witten_bell, word, context), len(self.followers[context])
        return (
            (self.raw[(*context, word)] + kinds * lower) / (self.total(context) + kinds)
            if kinds
            else lower
        )

    def absolute(self, word, context):
        lower, kinds = self.lower(self.absolute, word, context), len(self.followers[context])
        n = self.counts_of_counts(self.raw, len(context) + 1)
        d = n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.75
        own = max(self.raw[(*context, word)] - d, 0)
        return (own + d * kinds * lower) / self.total(context) if kinds else lower

    def stupid_backoff(self, word, context):
        count = self.raw[(*context, word)]
        if not context:
            return (count + 1) / (self.total(()) + len(self.outcomes))
        return (
            count / self.total(context) if count else 0.4 * self.stupid_backoff(word, context[1:])
        )

    def katz(self, word, context):
        counts = {gram[-1]: self.raw[gram] for gram in self.followers[context]}
        if not counts:
            return self.katz(word, context[1:])
        kept = {w: count * self.good_turing(len(context) + 1, count) for w, count in counts.items()}
        total = self.total(context) + (kept == counts)
        freed = 1 - sum(kept.values()) / total
        if not context:
            return kept.get(word, 0) / total + freed / len(self.outcomes)
        if len(counts) == len(self.outcomes):
            return kept[word] / sum(kept.values())
        if word in counts:
            return kept[word] / total
        unseen = {w: self.katz(w, context[1:]) for w in self.outcomes if w not in counts}
        return freed * unseen[word] / sum(unseen.values())

    def good_turing(self, length, r):
        n = self.counts_of_counts(self.raw, length)
        try:
            a = Fraction(6 * n[6], n[1])
            d = (Fraction((r + 1) * n[r + 1], r * n[r]) - a) / (1 - a)
        except ZeroDivisionError:
            return 1
        return float(d) if r <= 5 and 0 < d <= 1 else 1
