-- One row for each step of an example's word alignment. Key: run_id, system, id, position.
-- An example stores only a letter for each step. The words come from its texts as scored.
with scored as (
    select
        run_id,
        system::varchar as system,
        id,
        string_split(wer_steps, '') as letters,
        regexp_extract_all(nfc_normalize(coalesce(wer_gold, gold)), {word}) as gold_words,
        regexp_extract_all(nfc_normalize(coalesce(wer_pred, pred, '')), {word}) as pred_words
    from {examples}
    where wer_steps <> ''
),

-- An insertion has no gold word, and a deletion no predicted one. A sort that puts those
-- steps last lists the steps in their words' order. Its inverse gives each step its word's
-- place, which for a step without a word lies past the last.
placed as (
    select
        *,
        list_grade_up(list_grade_up(
            list_transform(letters, lambda letter, step: step + if(letter = 'I', 1e12::bigint, 0))
        )) as gold_places,
        list_grade_up(list_grade_up(
            list_transform(letters, lambda letter, step: step + if(letter = 'D', 1e12::bigint, 0))
        )) as pred_places
    from scored
),

steps as (
    select
        run_id,
        system,
        id,
        generate_subscripts(letters, 1) as position,
        unnest(letters) as letter,
        unnest(list_select(gold_words, gold_places)) as gold,
        unnest(list_select(pred_words, pred_places)) as pred
    from placed
)

select
    run_id,
    system,
    id,
    position,
    case letter
        when 'C' then 'correct'
        when 'S' then 'substitution'
        when 'D' then 'deletion'
        when 'I' then 'insertion'
    end as op,
    gold,
    pred
from steps
