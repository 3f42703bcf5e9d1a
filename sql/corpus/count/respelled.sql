-- One row is an n-gram in a source of one piece, under the one name of that source's spellings.
-- There is no key, since two spellings may now share a name.
select as_counted.* replace (coalesce(spellings.name, as_counted.source) as source)
from as_counted
left join spellings on spellings.source = as_counted.source
