-- One row is a known term of the text in `counts`. Key: term_id.
from counts join terms using (term)
