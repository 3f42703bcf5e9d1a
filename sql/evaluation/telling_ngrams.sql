-- For each pair of systems, the $most n-grams that favour either side most. As compare-mt does,
-- they are ranked by that side's share of their matches, with one added to both counts.
select
    system,
    matches > baseline_matches as gained,
    ngram,
    baseline_matches,
    matches,
    row_number() over (
        partition by system, gained
        order by
            (greatest(matches, baseline_matches) + 1) / (matches + baseline_matches + 2) desc,
            abs(matches - baseline_matches) desc,
            n,
            ngram
    ) as place
from ngram_gains
where matches <> baseline_matches
qualify place <= $most
order by place
