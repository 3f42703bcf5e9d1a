-- One row is a gold id with its references from every gold file, in the files' order. Key: id.
select
    id,
    flatten(list(gold order by file)) as gold,
    arg_min(columns(* exclude (id, gold, file)), file)
from gold_files
group by id
order by min(file), arg_min(line, file), id
