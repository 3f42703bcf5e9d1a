-- One row is a long line that an earlier document has. Key: document, place.
-- Duplicates are left out, so that no line's first copy goes with its document.
with staying as not materialized (
    select *
    from long_lines
    anti join duplicates using (document)
),

repeated as (
    select high, low, min(document) as first_document
    from staying
    group by high, low
    having min(document) < max(document)
)

select document, place, words, lines_with_text, high, low
from staying
join repeated using (high, low)
where document > first_document
order by document, place
