-- One row is a cell of the document-term matrix that is not 0. Key: document, term_id.
select document, term_id, count::bigint as count, count::double as weight
from {stored}
