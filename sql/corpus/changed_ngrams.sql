-- One row is one of the $k n-grams of a length whose share differs most from the baseline's, by
-- Dunning's log-likelihood ratio (G squared) of the 2 by 2 table. Key: corpus, n, ngram.
with totals as (
    select corpus, n, sum(count)::double as total
    from counts
    where list_contains($lengths, n)
    group by corpus, n
),

expected as (
    select totals.corpus, n, ngram, count as baseline_count
    from counts
    join totals using (n)
    where counts.corpus = 0 and totals.corpus != 0
),

tables as (
    select
        corpus,
        n,
        ngram,
        coalesce(baseline_count, 0) as a,
        coalesce(count, 0) as b,
        theirs.total - a as c,
        ours.total - b as d,
        (a + b) / (a + b + c + d) as share,
        if(a = 0 or b = 0, 1 / (a + b + c + d), 0) as least_share
    from (from counts where corpus != 0)
    full join expected using (corpus, n, ngram)
    join totals as ours using (corpus, n)
    join (select n, total from totals where corpus = 0) as theirs using (n)
),

tested as (
    select
        corpus,
        n,
        ngram,
        a as baseline_count,
        b as count,
        -- Where a count is 0, both shares gain one in all n-grams, so that the ratio is finite.
        log2((b / (b + d) + least_share) / (a / (a + c) + least_share)) as log2_ratio,
        2 * (
            if(a > 0, a * ln(a / (a + c) / share), 0)
            + if(b > 0, b * ln(b / (b + d) / share), 0)
            + if(c > 0, c * ln(c / (a + c) / (1 - share)), 0)
            + if(d > 0, d * ln(d / (b + d) / (1 - share)), 0)
        ) as log_likelihood
    from tables
    where a * d != b * c
)

from tested
qualify row_number() over (partition by corpus, n order by log_likelihood desc, ngram) <= $k
order by corpus, n, log_likelihood desc, ngram
