-- One row is a run's figure for the whole set, oldest first. Key: run_id, system, metric.
select run_id, time, passed, system, metric, value, ci_low, ci_high
from metrics
join runs using (run_id)
where slice is null
order by time, run_id, system, metric
