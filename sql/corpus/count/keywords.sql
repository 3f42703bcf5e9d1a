table
-- One row is an n-gram, with its count in one source and in the rest, and Dunning's log-likelihood
-- ratio (G squared) of that 2 by 2 table. The source's own come first. Key: ngram.
with named as (
    -- A whole name outranks the end of a path.
    select
        source,
        words,
        if(bool_or(source = target) over (), source = target, suffix(source, '/' || target)) as is_own
    from main.sources
),

sizes as (
    select
        case
            when count(*) < 2 then error('keywords need two sources or more; count with --by')
            when count(*) filter (is_own) != 1
                then error(target || ' must name one row of the view sources')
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
order by overused desc, log_likelihood desc, ngram
