-- One row is a kept term, numbered in alphabetical order as scikit-learn does. Key: term.
with totals as (
    select term, sum(count)::bigint as count, sum(documents)::bigint as documents
    from part_terms
    group by term
),

kept as (
    select term, coalesce(count, 0) as count, coalesce(documents, 0) as documents
    from {candidates}
    where coalesce(documents, 0) >= $min_documents
    {most_frequent}
)

select
    ({term_id})::integer as term_id,
    term,
    count,
    documents,
    ln(($documents + 1) / (documents + 1)) + 1 as idf
from kept
