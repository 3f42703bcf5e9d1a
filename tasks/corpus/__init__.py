"""Tasks that work on corpora."""
