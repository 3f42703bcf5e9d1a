"""Language models straight from their definitions: slow, and sharing nothing with the product."""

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
