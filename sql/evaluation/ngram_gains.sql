-- An n-gram of the references that either of two compared systems matches, on the examples that
-- both have. Key: run_id, baseline, system, ngram. Matches are clipped, as BLEU's are.
with texts as not materialized (
    select run_id, system, id, reference, string_split(words, ' ') as words
    from bleu_words
    where words <> ''
),

windows as not materialized (
    select
        run_id, system, id, reference,
        unnest(words) as a, unnest(words[2:]) as b, unnest(words[3:]) as c, unnest(words[4:]) as d
    from texts
),

-- Past the end of a text, a word is null, and so is its n-gram.
ngrams as not materialized (
    select run_id, system, id, reference, n, ngram
    from (
        select
            *,
            a as "1",
            a || ' ' || b as "2",
            a || ' ' || b || ' ' || c as "3",
            a || ' ' || b || ' ' || c || ' ' || d as "4"
        from windows
    )
    unpivot (ngram for n in ("1", "2", "3", "4"))
),

-- An n-gram counts at most as often as one of the example's references has it.
limits as (
    select run_id, id, n, ngram, max(times) as most
    from (
        select run_id, id, reference, n, ngram, count(*) as times
        from ngrams
        where system is null
        group by all
    )
    group by all
),

clipped as (
    select run_id, system, id, n, ngram, least(count(*), any_value(most)) as matches
    from ngrams
    join limits using (run_id, id, n, ngram)
    where system is not null
    group by run_id, system, id, n, ngram
),

-- Two rows for each example of a pair: one for either side.
sides as (
    select run_id, baseline, system, id, unnest([baseline, system]) as side
    from (select distinct run_id, baseline, system from comparisons)
    join bleu_words using (run_id, system)
)

select
    sides.run_id,
    baseline,
    sides.system,
    n::bigint as n,
    ngram,
    sum(if(side = baseline, matches, 0))::bigint as baseline_matches,
    sum(if(side = baseline, 0, matches))::bigint as matches
from sides
join clipped on sides.run_id = clipped.run_id and sides.id = clipped.id and side = clipped.system
group by all
