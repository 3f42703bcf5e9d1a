-- One row is a gold row with one system's prediction. Key: id.
select
    getvariable('run_id') as run_id,
    getvariable('system') as system,
    gold.id::varchar as id,
    gold.* exclude (id),
    pred.* exclude (id, line) replace (coalesce(pred.pred, getvariable('stand_in')) as pred),
    pred.pred is null as missing
from gold
left join pred on pred.id = gold.id
where pred.pred is not null or not getvariable('drop_missing')
