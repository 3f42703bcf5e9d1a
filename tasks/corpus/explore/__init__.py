"""Tasks that find phrases, make vectors and compare corpora."""
