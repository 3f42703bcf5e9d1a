-- One row is a component of CBOW's word vectors, which a document adds up without scaling.
select generate_subscripts(vector, 1) as component, 1.0 as singular_value
from (select vector from word_vectors limit 1)
