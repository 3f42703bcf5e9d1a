-- One row is a gold row and the prediction row with its id. Key: gold_row.
-- An id is named by a 128-bit hash, so that only numbers pass through the join.
select gold.row as gold_row, pred.row as pred_row
from gold
join pred using (hash_1, hash_2)
