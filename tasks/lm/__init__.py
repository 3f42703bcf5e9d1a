"""Tasks that make and use language models."""
