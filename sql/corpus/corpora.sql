-- One row is a corpus. Key: corpus.
with vocabularies as (
    select corpus, count(*) as vocabulary
    from counts
    where n = 1
    group by corpus
)

select
    corpus,
    count(*) as documents,
    count(*) - count(length) as empty,
    coalesce(sum(length), 0)::bigint as words,
    any_value(vocabulary) as vocabulary,
    avg(length) as mean_length,
    sum(log10_prob) as log10_prob,
    sum(tokens)::bigint as tokens
from measures
left join vocabularies using (corpus)
group by corpus
order by corpus
