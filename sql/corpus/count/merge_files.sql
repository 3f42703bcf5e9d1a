-- As merge_rows, where a document is a file, which may have several pieces. Key: source, ngram.
select source, n, ngram, sum(count)::bigint as count, count(distinct file) as documents
from pieces
where n = $n and ($parts = 1 or hash(ngram) % $parts = $part)
group by source, n, ngram
