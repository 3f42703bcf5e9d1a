-- One row is a gate's verdict on one system, for the whole set or for one class or slice.
-- Earlier releases stored a gate that had nothing to compare with as passed.
with unjudged(run_id, system, gate) as (
    values {unjudged}
),

verdicts as (
    select * replace (if((run_id, system, gate) in (from unjudged), null, passed) as passed)
    from ({stored})
)

select *, case passed when true then 'passed' when false then 'failed' else 'not judged' end as verdict
from verdicts
