-- One row is a document that shares a term with `asked`, the likest first.
with products as (
    select document, sum(cells.weight * asked.weight) as product
    from cells
    join asked using (term_id)
    where document != $own
    group by document
)

select id, least(product / norm / asked_norm, 1) as cosine, file, line
from products
join documents using (document)
cross join (select sqrt(sum(weight ^ 2)) as asked_norm from asked)
order by round(cosine, 12) desc, document
limit $k
