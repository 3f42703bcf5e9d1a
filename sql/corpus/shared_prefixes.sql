-- One row is a shingle in a candidate's prefix through which a similar pair may meet.
-- Key: owner, term.
with shared as (
    select shingle
    from prefixes
    group by shingle
    having count(*) > 1 and bool_or(is_short)
),

terms as (
    select shingle, row_number() over () - 1 as term
    from shared
)

select owner, term, rest, is_short
from prefixes
join terms using (shingle)
order by owner
