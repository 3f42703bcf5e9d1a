-- One row is a run. Key: run_id. The manifest has what earlier releases did not store here.
with listed(run_id, task, date, label, trial, params) as (
    values {listed}
)

select distinct
    stored.* exclude (passed),
    if(run_id in (select run_id from gates where verdict = 'not judged') and passed, null, passed)
        as passed,
    task,
    date::timestamp as date,
    label::varchar as label,
    trial,
    params
from {stored} as stored
join listed using (run_id)
