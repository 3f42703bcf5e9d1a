-- One row is a line that was removed often: how often, and where first. Key: document, place.
select min(document) as document, arg_min(place, document) as place, count(*) as count
from repeated_lines
group by high, low
order by count desc, document, place
limit $most
