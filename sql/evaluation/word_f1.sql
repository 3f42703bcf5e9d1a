-- How well a system gives the words of one band of frequency. Key: run_id, system, frequency.
-- A word's frequency is its count in the first references, which are also what must be matched.
with counts as not materialized (
    select run_id, system, id, word, count(*) as times
    from (
        select run_id, system, id, unnest(string_split(words, ' ')) as word
        from bleu_words
        where words <> '' and (system is not null or reference = 1)
    )
    group by all
),

wanted as (
    select run_id, id, word, times
    from counts
    where system is null
),

frequencies as (
    select run_id, word, sum(times) as frequency
    from wanted
    group by all
),

-- These are compare-mt's bands.
bands (frequency, lowest, highest) as (
    values
        ('0', 0, 0), ('1', 1, 1), ('2', 2, 2), ('3', 3, 3), ('4', 4, 4), ('5-9', 5, 9),
        ('10-99', 10, 99), ('100-999', 100, 999), ('1000+', 1000, 1e18)
),

banded as (
    select run_id, word, lowest
    from frequencies
    join bands on frequencies.frequency between lowest and highest
),

-- Each system answers for the references of its own examples.
parts as (
    select run_id, system, lowest, times as in_reference, 0 as in_prediction, 0 as matched
    from (
        select run_id, id, lowest, sum(times)::bigint as times
        from wanted
        join banded using (run_id, word)
        group by all
    )
    join bleu_words using (run_id, id)
    where system is not null
    union all
    select
        run_id, system, coalesce(lowest, 0), 0, counts.times,
        least(counts.times, coalesce(wanted.times, 0))
    from counts
    left join wanted using (run_id, id, word)
    left join banded using (run_id, word)
    where system is not null
),

totals as (
    select
        run_id,
        system,
        frequency,
        lowest,
        sum(in_reference)::bigint as reference_words,
        sum(in_prediction)::bigint as words,
        sum(matched)::bigint as matches
    from parts
    join bands using (lowest)
    group by all
)

select
    * exclude (lowest),
    matches / nullif(words, 0) as precision,
    matches / nullif(reference_words, 0) as recall,
    2 * matches / (words + reference_words) as f1
from totals
order by run_id, system, lowest
