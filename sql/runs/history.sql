-- One row is a run's figure for the whole set. Key: run_id, system, metric.
select run_id, system, metric, value, ci_low, ci_high
from metrics
where slice is null
order by run_id, system, metric
