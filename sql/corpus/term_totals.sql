-- One row is a term that occurs. Key: term.
select term, sum(count)::bigint as count, sum(documents)::bigint as documents
from block_terms
where count > 0
group by term
