-- One row is a pair of neighbouring words, over all sources. Key: w1, w2.
with pairs as (
    select split_part(ngram, ' ', 1) as w1, split_part(ngram, ' ', 2) as w2, count
    from totals
    where n = 2
),

words as (select ngram as word, count::double as count from totals where n = 1)

select
    w1,
    w2,
    pairs.count,
    log2(pairs.count * (select sum(words) from sources) / first.count / second.count) as pmi,
    14 + log2(2 * pairs.count / (first.count + second.count)) as log_dice
from pairs
join words as first on first.word = w1
join words as second on second.word = w2
