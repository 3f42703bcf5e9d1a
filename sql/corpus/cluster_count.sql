-- One row is the number of kept documents that have a duplicate.
select count(distinct original) from duplicates
