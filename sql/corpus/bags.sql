-- One row is a term of a document, with both spelled out. Key: document, term_id.
select document, documents.id, term_id, terms.term, cells.count, cells.weight
from cells
join documents using (document)
join terms using (term_id)
