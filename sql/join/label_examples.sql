-- One row is a gold label with its prediction, and whether they agree. Key: id.
select *, gold is not distinct from pred as correct
from pairs
