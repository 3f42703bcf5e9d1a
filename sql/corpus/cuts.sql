-- One row is the score at a percentile of a group: the least that so many documents do not exceed.
-- Key: grp, percentile.
with ranked as (
    select grp, score, row_number() over (partition by grp order by score) as place
    from scores
    where score is not null
),

wanted as (
    select grp, percentile, greatest(ceil(round(percentile * documents / 100, 6)), 1) as place
    from (select grp, count(*) as documents from scores where score is not null group by grp)
    cross join (select unnest($percentiles)::double as percentile)
)

select grp, percentile, score
from wanted
join ranked using (grp, place)
