-- One row is a stored n-gram, with the probability of its last word given the rest. Key: its words.
select
    {words},
    {count}::bigint as count,
    stored.prob::double as prob,
    case when stored.prob > 0 then log10(stored.prob::double) else '-inf'::double end as log10_prob
from {stored} as stored
{joins}
