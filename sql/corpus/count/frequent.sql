-- One row is a merged one whose n-gram occurs $least times or more in all. Key: source, ngram.
with merged as materialized (
{merged}
)

from merged
semi join (select ngram from merged group by ngram having sum(count) >= $least) using (ngram)
