-- One row is an n-gram, over all sources. Key: ngram.
select
    n,
    ngram,
    sum(count)::bigint as count,
    sum(documents)::bigint as documents,
    count(*) as sources,
    sum(count) * 1e6 / (select sum(words) from sources) as per_million
from counts
group by n, ngram
