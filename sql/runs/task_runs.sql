-- One row is a run of one task. Key: run_id.
select *, {task} as task
from {stored}
