-- One row: the most frequent gold label. A tie goes to the first in sorted order.
select gold
from gold
group by gold
order by count(*) desc, gold::varchar
limit 1
