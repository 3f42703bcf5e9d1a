-- No run has filled this table.
select {columns}
limit 0
