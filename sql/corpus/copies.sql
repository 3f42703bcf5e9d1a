-- One row is a document whose text an earlier one has, with the first of those. Key: document.
with repeated as (
    select high, low, min(document) as original
    from documents
    group by high, low
    having count(*) > 1
)

select document, original
from documents
join repeated using (high, low)
where document > original
