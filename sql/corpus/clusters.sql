-- One row is a member of a cluster: a kept document, or a duplicate of it. Key: document.
-- A cluster has the number of its kept document.
with members as (
    select distinct original as document, original, 1::double as jaccard
    from duplicates
    union all
    select document, original, jaccard
    from duplicates
)

select original as cluster, document, file, line, id, document = original as kept, jaccard
from members
join documents using (document)
order by cluster, document
