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

-- Each system answers for the references of its own examples.
paired as (
    select
        run_id,
        system,
        word,
        coalesce(own.times, 0) as in_reference,
        coalesce(given.times, 0) as in_prediction
    from (
        select run_id, system, id, word, times
        from bleu_words
        join wanted using (run_id, id)
        where system is not null
    ) as own
    full join (from counts where system is not null) as given using (run_id, system, id, word)
),

-- These are compare-mt's bands.
bands (frequency, lowest, highest) as (
    values
        ('0', 0, 0), ('1', 1, 1), ('2', 2, 2), ('3', 3, 3), ('4', 4, 4), ('5-9', 5, 9),
        ('10-99', 10, 99), ('100-999', 100, 999), ('1000+', 1000, 1e18)
),

totals as (
    select
        run_id,
        system,
        bands.frequency,
        lowest,
        sum(in_reference)::bigint as reference_words,
        sum(in_prediction)::bigint as words,
        sum(least(in_reference, in_prediction))::bigint as matches
    from paired
    left join frequencies using (run_id, word)
    join bands on coalesce(frequencies.frequency, 0) between lowest and highest
    group by all
)

select
    * exclude (lowest),
    matches / nullif(words, 0) as precision,
    matches / nullif(reference_words, 0) as recall,
    2 * matches / (words + reference_words) as f1
from totals
order by run_id, system, lowest
