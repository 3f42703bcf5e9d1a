-- One row is a context, with the sum of the raw counts that follow it. Key: its words.
select
    {words},
    {total}::bigint as total,
    log10({backoff}::double) as log10_backoff
from {stored} as stored
{joins}
