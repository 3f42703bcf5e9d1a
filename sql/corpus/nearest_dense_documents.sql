-- One row is a document, the likest to `asked` first, by their low-rank vectors.
with entries as (
    select weight, unnest(vector) as entry, generate_subscripts(vector, 1) as component
    from asked
    join word_vectors using (term_id)
),

-- Word vectors are V times the singular values, and document vectors are X times V.
coordinates as (
    select component, sum(weight * entry / greatest(singular_value, 1e-300)) as coordinate
    from entries
    join singular_values using (component)
    group by component
),

wanted as (
    select list(coordinate order by component) as direction
    from coordinates
)

select documents.id, list_cosine_similarity(vector, direction) as cosine, file, line
from document_vectors
join documents using (document)
cross join wanted
where document != $own
    and list_dot_product(vector, vector) > 1e-20
    and list_dot_product(direction, direction) > 1e-20
order by round(cosine, 12) desc, document
limit $k
