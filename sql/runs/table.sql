-- The rows of every run. A column that a run lacks is null.
select *
from {stored}
