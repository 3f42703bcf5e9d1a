-- One row is two corpora, the earlier first, with the area between their cumulative distributions.
with shares as (
    select corpus, value, count(*) / sum(count(*)) over (partition by corpus) as share
    from (select corpus, if($measure = 'length', length, perplexity)::double as value from measures)
    where value is not null
    group by corpus, value
),

jumps as (
    select
        least(corpus, other) as baseline,
        greatest(corpus, other) as later,
        value,
        if(corpus < other, share, -share) as jump
    from shares
    join (select distinct corpus as other from shares) on other != corpus
),

gaps as (
    select baseline, later, sum(jump) over rising as gap, lead(value) over rising - value as width
    from jumps
    window rising as (partition by baseline, later order by value rows unbounded preceding)
)

select baseline, later as corpus, sum(abs(gap) * width) as distance
from gaps
group by baseline, later
