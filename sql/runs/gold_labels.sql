-- One row is a run that has classes, with the labels in its gold data. Key: run_id.
select run_id, list(distinct label) as labels
from classes
where slice is null and support > 0
group by run_id
