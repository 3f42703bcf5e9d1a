-- One row is a term of --vocab, which may never occur. Key: term.
select term, coalesce(count, 0) as count, coalesce(documents, 0) as documents
from listed
left join totals using (term)
