-- One row is the term $term, if it occurs.
select term_id from terms where term = $term and count > 0
