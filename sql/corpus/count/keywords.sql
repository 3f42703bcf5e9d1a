table
-- One row is an n-gram, with its count in a group of sources and in the rest, and Dunning's
-- log-likelihood ratio (G squared) of that 2 by 2 table. The group's own come first. Key: ngram.
with given as (select target as names),

asked as (
    select distinct
        unnest(if(suffix(typeof(names), ']'), try_cast(names as varchar[]), [names::varchar])) as name
    from given
),

meant as (
    -- A whole name outranks the end of a path.
    select name, source from asked join main.sources on source = name
    union all
    select name, source
    from (from asked anti join main.sources on source = name)
    join main.sources on suffix(source, '/' || name)
),

unclear as (
    select coalesce(name, 'null') as name
    from asked
    left join meant using (name)
    group by all
    having count(source) != 1
),

named as (select source, words, source in (select source from meant) as is_own from main.sources),

sizes as (
    select
        case
            when count(*) < 2 then error('keywords need two sources or more; count with --by')
            when exists (from unclear)
                then error((select min(name) from unclear) || ' must name one row of the view sources')
            when not bool_or(is_own) then error('the group is empty; name a source at least')
            when bool_and(is_own) then error('the group has every source; leave some to compare with')
            else sum(words) filter (is_own)
        end as own_words,
        sum(words) filter (not is_own) as other_words
    from named
),

pairs as (
    select
        ngram,
        coalesce(sum(count) filter (is_own), 0)::double as a,
        coalesce(sum(count) filter (not is_own), 0)::double as b
    from main.counts
    join named using (source)
    where n = if(size between 1 and {order}, size, error('size must be from 1 to {order}'))
    group by ngram
),

tables as (
    select *, own_words - a as c, other_words - b as d, (a + b) / (own_words + other_words) as share
    from pairs, sizes
)

select
    ngram,
    a::bigint as count,
    b::bigint as count_in_rest,
    a * 1e6 / own_words as per_million,
    b * 1e6 / other_words as per_million_in_rest,
    a / own_words > b / other_words as overused,
    2 * (
        if(a > 0, a * ln(a / own_words / share), 0)
        + if(b > 0, b * ln(b / other_words / share), 0)
        + if(c > 0, c * ln(c / own_words / (1 - share)), 0)
        + if(d > 0, d * ln(d / other_words / (1 - share)), 0)
    ) as log_likelihood
from tables
where own_words > 0  -- so that the group is checked whichever columns are asked for
order by overused desc, log_likelihood desc, ngram
