-- One row is the number of kept terms, and of their occurrences.
select count(*) as terms, coalesce(sum(count), 0)::bigint as occurrences from kept_terms
