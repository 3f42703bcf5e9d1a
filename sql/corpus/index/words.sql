-- One row is a word of the corpus. Key: word.
select word, sum(count)::bigint as count
from {stored}
where count > 0
group by word
