-- One row is a cell of the matrix, with its row from 0.
select document - 1, term_id, weight from cells
