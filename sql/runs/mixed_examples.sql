-- The examples of runs with one value a row, and of runs with lists, which are spelled out.
select *
from {single}
union all by name
select * replace (array_to_string(gold, ' ') as gold, array_to_string(pred, ' ') as pred)
from {lists}
