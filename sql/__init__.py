"""SQL: one SELECT in each .sql file, and the only code that opens DuckDB."""
