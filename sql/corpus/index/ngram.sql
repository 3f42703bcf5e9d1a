-- The one row is a phrase as the index cuts it, with its count, even if that is 0.
table select unnest({function}(phrase))
