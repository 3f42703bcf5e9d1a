-- One row is an ordinary word of the vocabulary, in the order of its id. Key: word.
-- A null $max_vocab sets no limit.
select word, coalesce(count, 0) as count, coalesce(mass, 0) as mass
from totals full join listed using (word)
where word not in ('<unk>', '<s>', '</s>') and coalesce(count, 0) >= $min_count
    and (listed.word is not null or not $only_listed)
order by count desc, word
limit $max_vocab
