-- One row is a hashed column of the text in `counts`. Key: term_id.
-- A column that no document fills still adds to the text's length.
from counts left join terms using (term_id)
