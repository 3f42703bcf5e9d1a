-- One row is a term, the likest to the term $own first, by their low-rank vectors.
with usable as (
    from word_vectors
    where list_dot_product(vector, vector) > 1e-20
)

select others.term as word, list_cosine_similarity(others.vector, asked.vector) as cosine
from usable as others
join usable as asked on asked.term_id = $own
where others.term_id != $own
order by round(cosine, 12) desc, others.term_id
limit $k
