-- One row is a term as it is stored, unspelled if hashed. Key: term_id.
select * replace (if($hashed, null, term::varchar) as term) from kept_terms order by term_id
