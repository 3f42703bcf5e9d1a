-- One row is a system's headline figure in its latest run of a task. Key: task, system.
-- Figures compare only if their signatures and gold data agree.
with entrants(run_id, task, instant, gated) as (
    values {entrants}
),

figures as (
    select distinct entrants.task, system, metric, value, ci_low, ci_high, n, run_id, time, date,
        instant, signature, kind, list_position(gated::varchar[], metric) as gate_place
    from entrants
    join runs using (run_id)
    join metrics using (run_id)
    where slice is null
    qualify dense_rank() over (partition by entrants.task, system order by instant desc, run_id desc) = 1
),

-- A task's newest gate names its metric. Without one, it is the usual metric of its kind.
preferred as (
    select task, metric
    from figures
    qualify row_number() over (
        partition by task
        order by
            gate_place is null,
            instant desc,
            gate_place,
            list_position([
                'span_f1', if(kind = 'tags', 'accuracy', 'macro_f1'), 'perplexity', 'bleu', 'chrf',
                'chrf++', 'wer', 'cer', 'rougeL_f', 'rougeLsum_f', 'rouge2_f', 'rouge1_f'
            ], metric) nulls last,
            not suffix(metric, '_f'),
            metric
    ) = 1
),

-- A model lowers its perplexity by knowing fewer words, so such models are ranked by bits per byte.
unequal_vocabularies as (
    select task
    from figures
    where kind = 'score' and metric = 'oov_rate'
    group by task
    having min(value) < max(value)
),

headlines as (
    select task, if(
        metric in ('perplexity', 'cross_entropy', 'perplexity_without_oov')
            and task in (select task from unequal_vocabularies),
        'bits_per_byte',
        metric
    ) as metric
    from preferred
),

-- A run that lacks its task's metric still has a row, without a value.
latest as (
    select distinct task, system, run_id, time, signature, date
    from figures
)

select task, system, metric, value, ci_low, ci_high, n, latest.run_id, latest.time,
    latest.signature, latest.date
from latest
join headlines using (task)
left join figures using (task, system, metric)
order by task, system
