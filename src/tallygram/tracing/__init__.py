"""Tracing texts to an index: what they copy from its corpus, as an evaluation."""
