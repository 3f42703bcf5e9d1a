-- One row is a kept term of a block, with its place in the block's own list. Key: block, place.
select file_index as block, file_row_number as place, term_id, idf
from read_parquet($files, hive_partitioning = false) as own
join kept_terms using (term)
where own.count > 0
order by block
