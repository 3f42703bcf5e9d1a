select {order} as n, concat_ws(' ', {words}) as ngram, count, prob, log10_prob
from main.ngrams_{order}
where len(main.phrase_words({phrase})) = {order} and {tests}
