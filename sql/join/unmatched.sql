-- One row is an input row without a partner, or with a null for one. Key: id.
select
    getvariable('run_id') as run_id,
    getvariable('system') as system,
    coalesce(gold.id, pred.id)::varchar as id,
    case when gold.id is null then 'extra' else 'missing' end as reason,
    case
        when gold.id is null then 'no gold row has this id'
        when pred.id is null then 'no prediction has this id'
        else 'the prediction is null or blank'
    end as detail,
    coalesce(gold.line, pred.line) as line,
    gold.gold::varchar as gold,
    pred.pred::varchar as pred
from gold
full join pred on pred.id = gold.id
where gold.id is null or pred.pred is null
order by reason desc, line
