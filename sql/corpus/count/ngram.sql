table
-- The one row is a phrase, over all sources. Its count is 0 only if it truly never occurs.
with found as (
    select
        coalesce(sum(count), 0)::bigint as total,
        if(count(documents) = count(*), coalesce(sum(documents), 0), null)::bigint as documents,
        count(*) as sources
    from main.sources_with(phrase)
),

checked as (
    select
        *,
        case
            when total > 0 then null
            when regexp_matches(phrase, '\*|</?s>')
                then 'a count table has no wildcards or sentence marks; `tallygram find` takes *'
            when {min_count} > 1
                then phrase || ' occurs fewer than {min_count} times, so --min-count left it out; '
                    || '`tallygram find` counts it in the corpus'
        end as doubt
    from found
)

select
    len(string_split(main.counted_ngram(phrase), ' ')) as n,
    main.counted_ngram(phrase) as ngram,
    total as count,
    documents,
    sources,
    total * 1e6 / (select sum(words) from main.sources) as per_million
from checked
-- A filter is evaluated whichever columns are asked for.
where if(doubt is null, true, error(doubt))
