-- One row is a cell of a slice's confusion matrix that is not 0. Key: slice, gold, pred.
select slice::varchar as slice, gold::varchar as gold, pred::varchar as pred, count
from (
    select slice, gold, pred, sum(coalesce(weight, 1))::double as count
    from cases
    group by slice, gold, pred
)
where count > 0
order by slice nulls first, gold nulls first, pred nulls first
