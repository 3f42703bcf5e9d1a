-- One row is a term that shares a document with the term $own, the likest first.
with asked as (
    select document, weight
    from cells
    where term_id = $own
),

sums as (
    select term_id, sum(cells.weight * asked.weight) as product, sum(cells.weight ^ 2) as squares
    from cells
    left join asked using (document)
    where term_id != $own
    group by term_id
)

select term as word, least(product / sqrt(squares * asked_squares), 1) as cosine
from sums
join terms using (term_id)
cross join (select sum(weight ^ 2) as asked_squares from asked)
where product > 0
order by round(cosine, 12) desc, term_id
limit $k
