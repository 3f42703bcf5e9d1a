-- One row is the whole corpus.
select sum(count) as count, sum(mass) as mass from totals
