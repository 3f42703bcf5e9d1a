-- One row is the number of groups that have a score.
select count(distinct grp) from scores where score is not null
