-- A phrase as the column `ngram` spells it. It must fold to a constant, or every row would be read.
(case
    when len({words}) between 1 and {order} then array_to_string({words}, ' ')
    else error(
        'give a phrase of 1 to {order} tokens, the order of this count table; '
        || '`tallygram find` counts longer ones in the corpus'
    )
end)
