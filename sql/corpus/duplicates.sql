-- One row is a dropped document, with the kept one that it duplicates. Key: document.
with pairs as (
    select document, original, jaccard, false as identical
    from near_duplicates
    union all
    -- The copies of a near duplicate follow it to its original.
    select
        copies.document,
        coalesce(near.original, copies.original),
        coalesce(near.jaccard, 1),
        near.document is null
    from copies
    left join near_duplicates as near on near.document = copies.original
)

select
    pairs.document,
    original,
    if(identical, 'duplicate', 'near_duplicate') as dropped,
    file as duplicate_of_file,
    line as duplicate_of_line,
    jaccard
from pairs
join documents on documents.document = original
order by pairs.document
