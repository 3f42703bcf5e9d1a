"""Tasks that put a model to work."""
