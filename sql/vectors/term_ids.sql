-- One row is a kept term of a part, with its place in the part's own list. Key: part, place.
select part, place, term_id, idf
from part_terms
join kept_terms using (term)
order by part
