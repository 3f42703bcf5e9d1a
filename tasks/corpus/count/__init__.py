"""Tasks that make a count table."""
