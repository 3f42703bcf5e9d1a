"""Tasks of an evaluation."""
