table
-- One row is a source that has a phrase, with straight or curly quotes. Key: source.
select
    source,
    sum(count)::bigint as count,
    -- A document may have both spellings, so theirs do not add up.
    if(count(*) = 1, any_value(documents), null) as documents
from main.counts
where if(
    regexp_matches(phrase, '[''"‘’“”]'),
    translate(ngram, '‘’“”', '''''""') = translate(main.counted_ngram(phrase), '‘’“”', '''''""'),
    ngram = main.counted_ngram(phrase)
)
group by source
