"""Tasks that make a model."""
