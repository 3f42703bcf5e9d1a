-- One row is a kept term, numbered in alphabetical order as scikit-learn does. Key: term.
with kept as (
    from candidates
    where documents >= $min_documents
    order by count desc, term
    limit $max_vocab
)

select
    if($hashed, try_cast(term as integer), row_number() over (order by term) - 1)::integer as term_id,
    term,
    count,
    documents,
    ln(($documents + 1) / (documents + 1)) + 1 as idf
from kept
