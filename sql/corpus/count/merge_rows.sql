-- One row is an n-gram of $n words in a source, summed over the pieces. Key: source, ngram.
-- Only those are taken whose hash falls in one part, so that a query holds few of them.
select source, n, ngram, sum(count)::bigint as count, sum(documents)::bigint as documents
from pieces
where n = $n and ($parts = 1 or hash(ngram) % $parts = $part)
group by source, n, ngram
