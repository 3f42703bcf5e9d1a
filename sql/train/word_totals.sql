-- One row is a word of the corpus. `mass` is how many windows have it as their last context word.
select word, sum(count)::bigint as count, sum(mass)::bigint as mass
from word_counts
group by word
