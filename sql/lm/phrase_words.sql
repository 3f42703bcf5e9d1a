-- A phrase as the model's tokens. It must fold to a constant, or the macros would read every row.
(case
    when len({words}) between 1 and {order} then {words}
    else error(
        'give a phrase of 1 to {order} words, the order of this model; '
        || '`tallygram find` counts longer ones in the corpus'
    )
end)
