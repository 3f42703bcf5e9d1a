-- One row is a stored n-gram of any order. Key: ngram.
select {order} as n, concat_ws(' ', {words}) as ngram, count, prob, log10_prob
from ngrams_{order}
