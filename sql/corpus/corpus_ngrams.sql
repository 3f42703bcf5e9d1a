-- One row is an n-gram of a corpus. Key: corpus, n, ngram.
select corpus, n, ngram, sum(count)::bigint as count
from block_counts
group by corpus, n, ngram
