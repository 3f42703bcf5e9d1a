-- One row is an id that one file holds more than once, earliest first. Key: id.
select id, min(line, 3) as lines, count(*) over () as duplicated_ids
from side
group by id
having count(*) > 1
order by min(line)
limit 5
