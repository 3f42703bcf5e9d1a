-- One row is a word of the corpus. `mass` is how many windows have it as their last context word.
-- A count is capped at 2^53, where training refuses it, so that the cast cannot fail first.
create table totals as
select word, least(sum(count), 9007199254740992)::bigint as count, sum(mass)::bigint as mass
from word_counts
group by word
