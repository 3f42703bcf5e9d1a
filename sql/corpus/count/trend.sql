table
-- One row is a source, with a phrase's count there, which may be 0. Key: source.
select
    source,
    coalesce(found.count, 0) as count,
    words,
    coalesce(found.count, 0) * 1e6 / words as per_million,
    if(found.count is null, 0, found.documents) as documents
from main.sources
left join main.sources_with(phrase) as found using (source)
-- That macro stops where a zero would be untrue.
where (select checked.count from main.ngram(phrase) as checked) >= 0
order by try_cast(source as double) nulls last, source
