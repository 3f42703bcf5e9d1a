table
-- One row is a source, with a phrase's count there, which may be 0. Key: source.
with found as (
    select source, count, documents from main.counts where ngram = main.counted_ngram(phrase)
)

select
    source,
    coalesce(found.count, 0) as count,
    words,
    coalesce(found.count, 0) * 1e6 / words as per_million,
    coalesce(found.documents, 0) as documents
from main.sources
left join found using (source)
-- That macro stops where a zero would be untrue.
where (select checked.count from main.ngram(phrase) as checked) >= 0
order by try_cast(source as double) nulls last, source
