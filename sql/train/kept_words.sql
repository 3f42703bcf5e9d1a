-- One row is an ordinary word of the vocabulary, in the order of its id. Key: word.
select word, coalesce(count, 0) as count, coalesce(mass, 0) as mass
from candidates
where word not in ('<unk>', '<s>', '</s>') and coalesce(count, 0) >= $min_count
order by count desc, word
